package cluster_test

import (
	"fmt"
	"io"
	"log"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

const (
	// The reserve of a small disk is a tenth of it. Below that it is low, and below half of that, full.
	lowRoom  = 5 << 20
	fullRoom = 1 << 20
)

// onSmallDisks starts a cluster whose first few members have small disks.
func onSmallDisks(t *testing.T, members, small int, snapshotAfter int64) (*testnodes.Cluster, map[int]testnodes.SmallDisk) {
	t.Helper()
	disks := map[int]testnodes.SmallDisk{}
	for id := 1; id <= small; id++ {
		disks[id] = testnodes.MountSmallDisk(t, t.TempDir()) // first, so that it outlasts the member
	}
	nodes := testnodes.New(t, members, cluster.Config{SnapshotAfter: snapshotAfter})
	for id, disk := range disks {
		nodes.Configs[id-1].Dir = filepath.Join(disk.Dir, "data")
	}
	nodes.Start(nodes.IDs()...)
	nodes.AwaitVoters(nodes.IDs()...)
	return nodes, disks
}

// A reserve above what is free needs no mount.
func TestADiskWithLessThanItsReserveRefusesMessagesAndAnswersQueries(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	a := newTally(t, nodes)
	a.add(3, 0)
	free := nodes.Status(1).Disk.Free
	for _, reserve := range []int64{free * 3 / 2, 1 << 50} { // low, and then full
		nodes.Stop(1)
		nodes.Configs[0].MinFreeDisk = reserve
		nodes.Start(1)
		a.awaitRefusal()
		awaitAlarm(nodes, 1, "the disk is nearly full")
		testnodes.Equal(t, a.client.Ask("total", client.Stale()), "3")
	}
	nodes.Stop(1)
	nodes.Configs[0].MinFreeDisk = math.MaxInt64 // room for a snapshot on top of it would overflow
	node, err := nodes.TryStart(1)
	expectRefusal(t, node, err, "disk reserve")
	nodes.Configs[0].MinFreeDisk = 0
	nodes.Start(1)
	a.awaitRecovery()
}

func TestOneFullDiskStopsNothingAndItsMemberCatchesUp(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		leader uint64
		room   int64
	}{
		"a follower's is low": {2, lowRoom}, "a follower's is full": {2, fullRoom}, "a follower's has no byte left": {2, 0},
		"the leader's is low": {1, lowRoom}, "the leader's is full": {1, fullRoom}, "the leader's has no byte left": {1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const id = 1
			nodes, disks := onSmallDisks(t, 3, 1, 1<<20)
			_, err := nodes.Admin(admin.TransferLeader, admin.Target{Member: c.leader})
			testnodes.Equal(t, err, nil)
			a := newTally(t, nodes)
			disks[id].Fill(c.room)
			awaitAlarm(nodes, id, "the disk is nearly full")
			nodes.Eventually("another member leads", func() bool { return nodes.Leader() != id && a.try(0) == nil })
			a.grow(1)
			// So much that the others compact their logs, and send a snapshot.
			for range 7 {
				before := latestSnapshot(nodes.Configs[nodes.Leader()-1].Dir)
				nodes.Eventually("the leader takes a snapshot", func() bool {
					a.add(1, 200<<10)
					return latestSnapshot(nodes.Configs[nodes.Leader()-1].Dir) != before
				})
			}
			disks[id].Free()
			a.awaitRecovery()
			if strings.Contains(nodes.Log(), "panic") {
				t.Fatal("a member panicked")
			}
		})
	}
}

func TestAVoterWhoseStatusIsLateStillMakesAMajorityWithRoom(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	hidden := testcluster.FreeAddresses(1)[0]
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: hidden})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	var silent atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if silent.Load() && r.URL.Path == string(peers.Exchange) {
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	nodes.Addresses[2], nodes.Configs[2].Listen = front.Listener.Addr().String(), hidden
	nodes.Start(nodes.IDs()...)
	nodes.AwaitVoters(nodes.IDs()...)
	_, err := nodes.Admin(admin.TransferLeader, admin.Target{Member: 2})
	testnodes.Equal(t, err, nil)

	silent.Store(true)
	awaitAlarm(nodes, 2, "member 3 cannot be reached")
	nodes.Configs[0].MinFreeDisk = nodes.Status(1).Disk.Free * 3 / 2
	nodes.Stop(1)
	awaitAlarm(nodes, 2, "member 1 cannot be reached")
	nodes.Start(1)
	nodes.Eventually("the leader has heard of the low disk", func() bool {
		return !strings.Contains(strings.Join(nodes.Status(2).Alarms, "\n"), "member 1 cannot be reached")
	})
	a := newTally(t, nodes)
	// A leader renews its notice to clients a few times a second.
	for start := time.Now(); time.Since(start) < time.Second; {
		a.add(1, 0)
	}
}

func TestFullDisksRefuseMessagesUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		members, filled int
		room            int64
	}{
		"the only one is low": {1, 1, lowRoom}, "the only one has no byte left": {1, 1, 0},
		"both followers' are full": {3, 2, fullRoom},
		"all are low":              {3, 3, lowRoom}, "all have no byte left": {3, 3, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes, disks := onSmallDisks(t, c.members, c.members, 1<<20)
			a, leader := newTally(t, nodes), nodes.Leader()
			a.add(3, 0)
			filled := append(nodes.Others(leader), leader)[:c.filled]
			for _, id := range filled {
				disks[id].Fill(c.room)
			}
			for _, id := range filled {
				awaitAlarm(nodes, id, "the disk is nearly full")
			}
			if c.filled == c.members && c.room < lowRoom {
				nodes.Eventually("no member serves sessions", func() bool {
					// An outage must not hide the reason.
					return strings.Contains(nodes.Log(), "no longer leading")
				})
			}
			a.awaitRefusal()
			testnodes.Equal(t, a.client.Ask("total", client.Stale()), "3")
			for _, id := range filled {
				disks[id].Free()
			}
			a.awaitRecovery()
		})
	}
}

func TestAMemberRestartsOnADiskWithNoByteLeftAndGoesOnOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	nodes, disks := onSmallDisks(t, 1, 1, 1<<20)
	a := newTally(t, nodes)
	a.add(3, 0)
	disks[1].Fill(0)
	awaitAlarm(nodes, 1, "the disk is nearly full")
	nodes.Stop(1)
	nodes.Start(1)
	a.awaitRefusal()
	disks[1].Free()
	a.awaitRecovery()
}

// Room for a snapshot is judged by the last one, which the state has outgrown.
func TestASnapshotThatDoesNotFitFailsAndStopsNothing(t *testing.T) {
	t.Parallel()
	for name, mebibytes := range map[string]int{"in its last block": 7, "earlier": 12} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes, disks := onSmallDisks(t, 1, 1, 1<<30)
			a := newTally(t, nodes)
			a.grow(mebibytes)
			// If the log has just made itself a file, the member sees the lack of room and does not try.
			nodes.Eventually("a snapshot is tried and does not fit", func() bool {
				disks[1].Fill(6<<20 + 512<<10)
				_, err := nodes.Admin(admin.Snapshot, admin.Target{Member: 1})
				if err == nil {
					t.Fatal("the snapshot fits")
				}
				disks[1].Free()
				return strings.Contains(err.Error(), "no space left")
			})
			nodes.Eventually("the member sees the room", func() bool { return nodes.Status(1).Disk.Free > 16<<20 })
			nodes.Eventually("a snapshot works, with no new message", func() bool {
				_, err := nodes.Admin(admin.Snapshot, admin.Target{Member: 1})
				return err == nil
			})
			a.awaitRecovery()
		})
	}
}

// The service is held from the capture of a snapshot to its writing, which here never begins.
func TestASnapshotWhoseFileCannotBeMadeReleasesTheService(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	a := newTally(t, nodes)
	a.add(1, 0)
	dir, applied := only(t, nodes.Configs[0].Dir, "raft/snapshots/*/*/*/snapshot-1-1"), nodes.Status(1).Applied
	for ahead := range uint64(10) { // an acknowledgement or two may yet be written
		name := fmt.Sprintf("snapshot-%016X", applied+ahead)
		testnodes.Equal(t, os.MkdirAll(filepath.Join(dir, name+"-1.generating", name+".gbsnap"), 0o700), nil)
	}
	if _, err := nodes.Admin(admin.Snapshot, admin.Target{Member: 1}); !strings.Contains(fmt.Sprint(err), "is a directory") {
		t.Fatal(err)
	}
	a.add(10, 0)
	_, err := nodes.Admin(admin.Snapshot, admin.Target{Member: 1})
	testnodes.Equal(t, err, nil)
}
