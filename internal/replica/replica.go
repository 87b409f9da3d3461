// Package replica shares one machine between the goroutines of a node: Raft
// applies entries and takes snapshots, while connections read and query it.
package replica

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/signal"
	"github.com/lockstep/lockstep/service"
)

// Progress is a machine's progress, and where in the Raft log it stands.
type Progress struct {
	machine.Progress

	// Index is that of the last entry applied by this process, or 0.
	Index uint64
	// SnapshotSize is that of the last snapshot written or loaded, in bytes.
	SnapshotSize int64
	// LoadedLogBytes is LogBytes as of the last snapshot loaded.
	LoadedLogBytes uint64
}

// Replica is a machine behind a lock.
type Replica struct {
	newService func() service.ClusteredService
	log        zerolog.Logger
	fail       func(error)

	mu        sync.Mutex
	machine   *machine.Machine
	failed    bool // the machine cannot follow the log any further
	replayEnd uint64
	loadedAt  uint64                                // log bytes
	watchers  map[service.SessionID][]signal.Signal // several while connections overlap

	// These are read without mu, which a slow service may hold for long.
	progress     atomic.Pointer[Progress]
	snapshotSize atomic.Int64
}

// New returns an empty replica. It calls fail if it meets an entry or a snapshot
// that it cannot use, and applies nothing after that.
func New(newService func() service.ClusteredService, log zerolog.Logger, fail func(error)) (*Replica, error) {
	m, err := machine.New(newService(), log)
	if err != nil {
		return nil, err
	}
	r := &Replica{newService: newService, log: log, fail: fail, machine: m, watchers: map[service.SessionID][]signal.Signal{}}
	r.publish(0)
	return r, nil
}

// Progress returns the progress after the last entry. It never waits.
func (r *Replica) Progress() Progress {
	progress := *r.progress.Load()
	progress.SnapshotSize = r.snapshotSize.Load()
	return progress
}

// Read calls read between two entries. read must not keep anything of the machine's.
func (r *Replica) Read(read func(*machine.Machine)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read(r.machine)
}

// Watch notifies wake of news for a session's client, until stop is called.
func (r *Replica) Watch(id service.SessionID, wake signal.Signal) (stop func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watchers[id] = append(r.watchers[id], wake)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.watchers[id] = slices.DeleteFunc(r.watchers[id], func(other signal.Signal) bool { return other == wake })
		if len(r.watchers[id]) == 0 {
			delete(r.watchers, id)
		}
	}
}

// ExpectReplay says that the entries up to index were committed before this process started.
func (r *Replica) ExpectReplay(index uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replayEnd = index
}

// Apply runs a committed entry, and reports whether the machine accepted it.
func (r *Replica) Apply(index uint64, entry []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed {
		return false
	}
	r.machine.Replaying = index <= r.replayEnd
	accepted, err := r.machine.Apply(entry)
	r.machine.Replaying = false
	if err != nil {
		r.stop(fmt.Errorf("cannot apply log entry %d: %w", index, err))
		return false
	}
	r.publish(index)
	r.machine.TakeTouched(r.notify)
	return accepted
}

// Capture begins a snapshot, and returns the function that writes it, which
// must be called once. Unless the service can freeze, the replica stands still
// until that function returns.
func (r *Replica) Capture() func(io.Writer) error {
	r.mu.Lock()
	if r.failed {
		r.mu.Unlock()
		return func(io.Writer) error { return errors.New("the replica has stopped") }
	}
	capture := r.machine.Capture()
	if capture.Frozen {
		r.mu.Unlock()
	}
	return func(out io.Writer) error {
		if !capture.Frozen {
			defer r.mu.Unlock()
		}
		counted := &counter{out: out}
		if err := capture.Write(counted); err != nil {
			return err
		}
		r.snapshotSize.Store(counted.size)
		return nil
	}
}

// Restore replaces the machine with the one in a snapshot. name is for messages.
func (r *Replica) Restore(name string, in io.Reader) {
	r.mu.Lock()
	defer r.mu.Unlock()
	counted := &counter{out: io.Discard}
	m, err := machine.Load(r.newService(), r.log, io.TeeReader(in, counted))
	if err != nil {
		r.stop(fmt.Errorf("cannot load the snapshot in %s: %w", name, err))
		return
	}
	r.machine, r.loadedAt = m, m.Progress().LogBytes
	r.snapshotSize.Store(counted.size)
	r.publish(r.progress.Load().Index)
	for id := range r.watchers {
		r.notify(id)
	}
}

func (r *Replica) notify(id service.SessionID) {
	for _, wake := range r.watchers[id] {
		wake.Notify()
	}
}

func (r *Replica) publish(index uint64) {
	r.progress.Store(&Progress{Progress: r.machine.Progress(), Index: index, LoadedLogBytes: r.loadedAt})
}

func (r *Replica) stop(err error) {
	r.failed = true
	r.fail(err)
}

type counter struct {
	out  io.Writer
	size int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.out.Write(p)
	c.size += int64(n)
	return n, err
}
