package raft

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/inject"
)

// stillState stands still from Capture until its snapshot is written, as a service that cannot freeze does.
type stillState struct {
	mu       sync.Mutex
	restored atomic.Bool
}

func (*stillState) Begin(history.Source, history.Extent) error { return nil }
func (s *stillState) Restore(string, uint64, io.Reader)        { s.restored.Store(true) }

func (s *stillState) Apply(uint64, []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return true
}

func (s *stillState) Capture() func(io.Writer) error {
	s.mu.Lock()
	return func(out io.Writer) error {
		defer s.mu.Unlock()
		_, err := io.WriteString(out, "state")
		return err
	}
}

// failingDisk fails one operation on a path that has a given part.
type failingDisk struct {
	inject.OS

	part      atomic.Pointer[string]
	countdown atomic.Int64
}

// holdSnapshots, if set, is called before each snapshot's connection is made.
var holdSnapshots atomic.Pointer[func()]

// sharedDisk is put in place once, since a halted host's workers outlive their test and still use it.
var sharedDisk = &failingDisk{}

func init() {
	sharedDisk.failAt("", 0)
	inject.Disk = sharedDisk
}

func injectFailingDisk(t *testing.T) *failingDisk {
	t.Cleanup(func() { sharedDisk.failAt("", 0) })
	return sharedDisk
}

func (d *failingDisk) failAt(part string, nth int64) {
	d.part.Store(&part)
	d.countdown.Store(nth)
}

func (d *failingDisk) struck() bool { return d.countdown.Load() <= 0 }

func (d *failingDisk) try(path string, op func() error) error {
	if strings.Contains(path, *d.part.Load()) && d.countdown.Add(-1) == 0 {
		return syscall.EIO
	}
	return op()
}

func (d *failingDisk) OpenFile(name string, flag int, perm fs.FileMode) (inject.File, error) {
	if flag&os.O_CREATE != 0 && d.try(name, func() error { return nil }) != nil {
		return nil, syscall.EIO
	}
	file, err := d.OS.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return guardedFile{file, func(err error) error { return d.try(name, func() error { return err }) }}, nil
}

func (d *failingDisk) MkdirAll(path string, perm fs.FileMode) error {
	return d.try(path, func() error { return os.MkdirAll(path, perm) })
}

func (d *failingDisk) Rename(from, to string) error {
	return d.try(from, func() error { return os.Rename(from, to) })
}

func (d *failingDisk) RemoveAll(path string) error {
	if isIn(savingSuffix, path) || isIn(receivingSuffix, path) {
		return os.RemoveAll(path)
	}
	return d.try(path, func() error { return os.RemoveAll(path) })
}

type testReplica struct {
	*Group

	host  *Host
	state stillState
}

// startPair returns the founder of a group, and a replica that has yet to be added.
func startPair(t *testing.T) (founder, joiner *testReplica) {
	t.Helper()
	var hosts [3]atomic.Pointer[Host]
	dial := func(_ context.Context, id uint64, endpoint conn.Endpoint) (net.Conn, error) {
		if hold := holdSnapshots.Load(); hold != nil && endpoint == conn.RaftSnapshot {
			(*hold)()
		}
		host := hosts[id].Load()
		if host == nil {
			return nil, net.ErrClosed
		}
		ours, theirs := net.Pipe()
		go host.Serve(endpoint, theirs)
		return ours, nil
	}
	start := func(id uint64) (r *testReplica) {
		host, err := StartHost(Config{
			Dir: t.TempDir(), ClusterID: "test", ReplicaID: id, Dial: dial, ElectionTimeout: 60 * time.Millisecond,
			Synced: func(time.Duration) {}, Fail: func(error) {}, Log: zerolog.Nop(),
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = host.Close() }) // some tests halt it
		hosts[id].Store(host)
		r = &testReplica{host: host}
		if r.Group, err = host.StartGroup(t.Context(), GroupConfig{ID: 1, ReplicaID: id, Founders: []uint64{1}, State: &r.state, MaySendSnapshot: func() bool { return true }}); err != nil {
			t.Fatal(err)
		}
		return r
	}
	return start(1), start(2)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// commit makes a new snapshot possible. It takes two entries, since dragonboat
// answers a proposal just before it counts the entry as applied.
func (r *testReplica) commit(t *testing.T) {
	t.Helper()
	r.commitOne(t)
	r.commitOne(t)
}

func (r *testReplica) commitOne(t *testing.T) {
	t.Helper()
	eventually(t, "an entry is applied", func() bool {
		proposal, err := r.Propose([]byte("entry"))
		if err != nil {
			return false
		}
		select {
		case outcome := <-proposal.Done():
			return proposal.Finish(outcome) == nil
		case <-time.After(time.Second):
			return false
		}
	})
}

// compact leaves a log from which no joiner can catch up, and returns the snapshot's file.
func (r *testReplica) compact(t *testing.T) string {
	t.Helper()
	r.commit(t)
	err := r.Snapshot(2, false)
	extent, _ := r.Stored.Extent()
	if err != nil || extent.Snapshot == 0 {
		t.Fatalf("no snapshot: %v", err)
	}
	return r.Stored.snapshotFile(extent.Snapshot)
}

// addJoiner adds replica 2.
func (r *testReplica) addJoiner(t *testing.T) {
	t.Helper()
	eventually(t, "the replica is added", func() bool {
		seen, err := r.Replicas(t.Context())
		return err == nil && r.Add(t.Context(), seen, 2) == nil
	})
}

func TestAnyDiskErrorInSavingASnapshotAbortsOnlyThatSnapshot(t *testing.T) {
	disk := injectFailingDisk(t)
	founder, _ := startPair(t)
	for nth := int64(1); ; nth++ {
		founder.commit(t)
		disk.failAt(savingSuffix, nth)
		err := founder.Snapshot(0, false)
		extent, _ := founder.Stored.Extent()
		if !disk.struck() {
			if err != nil || extent.Snapshot == 0 || nth < 10 {
				t.Fatalf("with no failure in %d operations: %v, %+v", nth, err, extent)
			}
			return
		}
		if !errors.Is(err, syscall.EIO) || extent.Snapshot != 0 {
			t.Fatalf("when operation %d failed: %v, %+v", nth, err, extent)
		}
	}
}

func TestADiskErrorInRemovingASnapshotHaltsTheHost(t *testing.T) {
	disk := injectFailingDisk(t)
	founder, _ := startPair(t)
	old := founder.compact(t)
	founder.commit(t)
	disk.failAt(old[:strings.LastIndex(old, "/")], 1)
	_ = founder.Snapshot(0, false) // the new one may be done first
	eventually(t, "the host halts", func() bool { return errors.Is(context.Cause(founder.halted), syscall.EIO) })
}

func TestASnapshotThatCannotBeStoredIsSentAgain(t *testing.T) {
	disk := injectFailingDisk(t)
	founder, joiner := startPair(t)
	founder.compact(t)
	disk.failAt(receivingSuffix, 3)
	founder.addJoiner(t)
	eventually(t, "the joiner has the snapshot", joiner.state.restored.Load)
	if !disk.struck() {
		t.Fatal("the disk did not fail")
	}
}

func TestALeaderReplacesADamagedSnapshotThatAJoinerNeeds(t *testing.T) {
	founder, joiner := startPair(t)
	path := founder.compact(t)
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	content[wrapperHeaderSize+wrapperSessionsSize] ^= 1
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	founder.addJoiner(t)
	eventually(t, "the joiner has a snapshot", joiner.state.restored.Load)
}

func TestASnapshotAskedForAtOnceAfterAnEntryHasThatEntry(t *testing.T) {
	founder, _ := startPair(t)
	for range 100 {
		founder.commit(t)
		before, _ := founder.Stored.Extent()
		err := founder.Snapshot(0, false)
		if after, _ := founder.Stored.Extent(); err != nil || after.Snapshot < before.Last {
			t.Fatalf("%v, from %+v to %+v", err, before, after)
		}
	}
}
