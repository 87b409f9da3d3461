package replica

import (
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
)

// Snapshot describes a snapshot. Size is in bytes.
type Snapshot struct {
	Position uint64
	Size     int64
}

// Capture begins a snapshot, and returns the function that writes it, which
// must be called once. Unless the service can freeze, the replica stands still
// until that function returns.
func (r *Replica) Capture() func(io.Writer) error {
	at, write := r.capture()
	return func(out io.Writer) error {
		var size rebuild.Counter
		if err := write(io.MultiWriter(out, &size)); err != nil {
			return err
		}
		r.snapshot.Store(&Snapshot{at.Position, int64(size)})
		r.written.Store(at)
		return nil
	}
}

// Export returns a copy of the state, for another member.
func (r *Replica) Export() (*rebuild.Scratch, error) {
	var at *Progress
	state, err := rebuild.NewScratch(r.config.ScratchDir, 0, func(out io.Writer) error {
		var write func(io.Writer) error
		at, write = r.capture()
		return write(out)
	})
	if err == nil {
		state.Index = at.Index
	}
	return state, err
}

func (r *Replica) capture() (*Progress, func(io.Writer) error) {
	r.mu.Lock()
	at := r.progress.Load()
	if err := r.Unsettled(); err != nil {
		r.mu.Unlock()
		return at, func(io.Writer) error { return err }
	}
	r.noteReading()
	release := func() {
		r.reading.Store(0)
		r.mu.Unlock()
	}
	capture := r.runner.Machine.Capture()
	if capture.Frozen {
		release()
		return at, capture.Write
	}
	return at, func(out io.Writer) error {
		defer release()
		return capture.Write(livelyWriter{r, out})
	}
}

// Stored says that the last snapshot written is durable, and returns the Repairs that it holds.
func (r *Replica) Stored() (repairs uint64) {
	at := r.written.Load()
	if at == nil {
		return 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runner.Stored(at.Index)
	return at.Repairs
}

// Restore replaces the machine with the one in a snapshot. name is for messages.
func (r *Replica) Restore(name string, index uint64, in io.Reader) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed.Load() {
		return
	}
	r.runner.ForgetPanics()
	if err := r.runner.Load(0, in); err != nil {
		r.stop(fmt.Errorf("cannot load the snapshot in %s: %w", name, err))
		return
	}
	r.index, r.loadedAt = max(r.index, index), r.runner.Machine.Progress().LogBytes
	r.snapshot.Store(&Snapshot{r.runner.Machine.Position(), int64(r.runner.StateSize())})
	r.publish()
	r.notifyAll()
}

// Verified is a replica's state at the entry that asked for it.
type Verified struct {
	Entry    uint64 `json:"entry"`
	Position uint64 `json:"position"`
	// Outputs is the hash of all outputs, and State that of the snapshot's Size bytes.
	Outputs string `json:"outputs"`
	State   string `json:"state"`
	Size    uint64 `json:"size"`
	// Pending means that the snapshot is still being hashed.
	Pending bool `json:"pending,omitempty"`
	// Error says why there is no snapshot.
	Error string `json:"error,omitempty"`
}

// Verified returns the latest, or nil.
func (r *Replica) Verified() *Verified { return r.verified.Load() }

// verify hashes a snapshot. r.mu is held.
func (r *Replica) verify(at machine.Checkpoint) {
	pending := &Verified{Entry: at.Entry, Pending: true}
	r.verified.Store(pending)
	capture := r.runner.Machine.Capture()
	hash := func() {
		v := &Verified{Entry: at.Entry, Position: at.Position, Outputs: fmt.Sprintf("%016x", at.Hash)}
		var err error
		if v.State, v.Size, err = rebuild.HashState(capture); err != nil {
			v.Error = err.Error()
		}
		r.verified.CompareAndSwap(pending, v)
	}
	if capture.Frozen {
		go hash()
	} else {
		hash()
	}
}
