// Package replica shares one machine between the goroutines of a node: Raft
// applies entries and takes snapshots, while connections read and query it.
package replica

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/signal"
	"github.com/lockstep/lockstep/service"
)

// Progress is a machine's progress, and where in the Raft log it stands.
type Progress struct {
	machine.Progress

	// Index is that of the last entry that Raft has handed over.
	Index uint64
	// Snapshot is the last one written or loaded.
	Snapshot Snapshot
	// LoadedLogBytes is LogBytes as of the last snapshot that Raft had loaded.
	LoadedLogBytes uint64
	// LeftOut counts the callbacks that this process has undone or skipped.
	LeftOut uint64
	// Repairs rises whenever the state stops being what a plain replay of the
	// stored snapshot and log would give, which calls for a new snapshot.
	Repairs uint64
	// OldDispute means that the audit's dispute is with entries stored before this start.
	OldDispute bool
}

// Config is what a replica needs of its node.
type Config struct {
	rebuild.Config

	// Fail is told of an entry or a snapshot that cannot be used. Nothing is applied after that.
	Fail func(error)
	// Applied, if set, is told how long each entry took.
	Applied func(time.Duration)
}

// Replica is a machine behind a lock.
type Replica struct {
	config Config

	mu         sync.Mutex
	runner     *rebuild.Runner
	index      uint64
	atStart    history.Extent
	oldDispute machine.Dispute
	adoptions  uint64
	loadedAt   uint64                                // log bytes
	reads      uint64                                // numbers each use of the machine outside the log
	watchers   map[service.SessionID][]signal.Signal // several while connections overlap

	// These are read without mu, which a slow service may hold for long.
	progress     atomic.Pointer[Progress]
	snapshot     atomic.Pointer[Snapshot]
	written      atomic.Pointer[Progress] // as of the last snapshot written
	verified     atomic.Pointer[Verified]
	failed       atomic.Bool
	unrepeatable atomic.Pointer[machine.Unrepeatable]
	fenced       atomic.Bool
	upheld       atomic.Pointer[machine.Dispute]
	reading      atomic.Uint64 // the number of the use in progress, or 0
	hang         atomic.Pointer[Hang]
	attention    signal.Signal
}

// New returns an empty replica.
func New(config Config) (*Replica, error) {
	runner, err := rebuild.New(config.Config)
	if err != nil {
		return nil, err
	}
	r := &Replica{config: config, runner: runner, watchers: map[service.SessionID][]signal.Signal{}, attention: signal.New()}
	r.snapshot.Store(&Snapshot{})
	r.publish()
	return r, nil
}

// Progress returns the progress after the last entry. It never waits.
func (r *Replica) Progress() Progress {
	progress := *r.progress.Load()
	progress.Snapshot = *r.snapshot.Load()
	return progress
}

// Read calls read between two entries. read must not keep anything of the machine's.
// It does nothing, and returns the reason, while the replica is [Replica.Unsound].
func (r *Replica) Read(read func(*machine.Machine)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.Unsound(); err != nil {
		return err
	}
	r.noteReading()
	defer r.reading.Store(0)
	read(r.runner.Machine)
	return nil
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

// Begin gives the replica its stored history, before any entry or snapshot.
func (r *Replica) Begin(stored history.Source, extent history.Extent) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runner.History, r.atStart = stored, extent
	if extent.Snapshot > 0 { // Raft loads it
		return nil
	}
	defer r.publish()
	return r.runner.Rebuild(0)
}

// Apply runs a committed entry, and reports whether the machine accepted it.
func (r *Replica) Apply(index uint64, entry []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed.Load() {
		return false
	}
	if r.index = index; r.fenced.Load() {
		r.publish()
		return false
	}
	started, before, last := time.Now(), r.runner.Machine, r.progress.Load()
	accepted, err := r.runner.Apply(index, entry, index <= r.atStart.Committed)
	unrepeatable, _ := errors.AsType[*machine.Unrepeatable](err)
	if unrepeatable != nil || errors.Is(err, machine.ErrNoOrigin) {
		r.unrepeatable.Store(unrepeatable)
		r.Fence()
	} else if err != nil {
		r.stop(err)
		return false
	}
	now := r.publish()
	if r.runner.Machine.TakeTouched(r.notify); r.runner.Machine != before {
		r.notifyAll()
	}
	if now.VerifyAt != last.VerifyAt && now.VerifyAt == now.Entry && index > r.atStart.Committed {
		r.verify(now.Checkpoint)
	}
	if r.config.Applied != nil {
		r.config.Applied(time.Since(started))
	}
	return accepted
}

func (r *Replica) notify(id service.SessionID) {
	for _, wake := range r.watchers[id] {
		wake.Notify()
	}
}

func (r *Replica) notifyAll() {
	for id := range r.watchers {
		r.notify(id)
	}
}

func (r *Replica) publish() *Progress {
	now := &Progress{
		Progress: r.runner.Machine.Progress(), Index: r.index, LoadedLogBytes: r.loadedAt,
		LeftOut: r.runner.LeftOut, Repairs: r.runner.LeftOut + r.adoptions,
	}
	if r.index <= r.atStart.Last {
		r.oldDispute = now.Audit.Dispute
	}
	now.OldDispute = now.Audit.Disputing && now.Audit.Dispute == r.oldDispute
	if last := r.progress.Swap(now); last != nil && (last.Audit.Disputing != now.Audit.Disputing || last.Roster != now.Roster || last.Catalog != now.Catalog) {
		r.attention.Notify()
	}
	return now
}

func (r *Replica) stop(err error) {
	r.failed.Store(true)
	r.config.Fail(err)
}

// Attention is notified when the roster, the catalog or the answer of [Replica.Unsound], may have changed.
func (r *Replica) Attention() <-chan struct{} { return r.attention }

// Close frees what the replica holds, once nothing uses it.
func (r *Replica) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failed.Store(true)
	r.runner.Close()
}
