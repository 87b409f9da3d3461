package replica

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
)

var (
	errStopped   = errors.New("its replica has stopped")
	errFenced    = errors.New("it is fenced until it has the state of a sound member")
	errDisputing = errors.New("its outputs differ from the leader's, and it is not yet settled whose are right")
)

// Unsound says why nobody should be answered from this replica, or is nil. It never waits.
func (r *Replica) Unsound() error {
	audit, upheld := &r.progress.Load().Audit, r.upheld.Load()
	switch {
	case r.failed.Load():
		return errStopped
	case r.fenced.Load():
		return errFenced
	case audit.Disputing && (upheld == nil || *upheld != audit.Dispute):
		return errDisputing
	default:
		return nil
	}
}

// Unsettled says why the state must not be stored or copied, or is nil. A snapshot
// from the middle of a dispute would forget how that began.
func (r *Replica) Unsettled() error {
	if err := r.Unsound(); err != nil || !r.progress.Load().Audit.Disputing {
		return err
	}
	return errDisputing
}

// Uphold says that in this dispute the replica is right and the leader was wrong.
func (r *Replica) Uphold(dispute machine.Dispute) {
	if old := r.upheld.Swap(&dispute); old == nil || *old != dispute {
		r.attention.Notify()
	}
}

// Fence makes the replica stand still and answer nothing, while Raft goes on storing its log.
func (r *Replica) Fence() {
	r.fenced.Store(true)
	r.attention.Notify()
}

// Fenced reports whether the replica waits for Adopt or Reinstate.
func (r *Replica) Fenced() bool { return r.fenced.Load() }

// TakeUnrepeatable returns, once, why the replica has fenced itself after a panic. Members
// that all lose the same state in a rebuild agree with each other, so no vote would find that.
func (r *Replica) TakeUnrepeatable() *machine.Unrepeatable { return r.unrepeatable.Swap(nil) }

// Adopt ends the fence with another member's state, which the replica then owns.
func (r *Replica) Adopt(state *rebuild.Scratch) error {
	return r.unfence(func() error {
		r.forgetPast()
		return r.runner.Adopt(state, r.index)
	})
}

// Reinstate ends the fence with the replica's own state, whatever the log's hashes say.
func (r *Replica) Reinstate() error {
	return r.unfence(func() error {
		r.forgetPast()
		err := r.runner.CatchUp(r.index)
		if err == nil {
			r.Uphold(r.runner.Machine.Progress().Audit.Dispute)
		}
		return err
	})
}

// Recheck ends the fence if the replica's own history now reproduces the log's
// hashes, as it does once a wrong flag or setting has been put right.
func (r *Replica) Recheck() bool {
	return r.unfence(func() error {
		if err := r.runner.CatchUp(max(r.index, r.atStart.Committed)); err != nil {
			return err
		}
		if audit := r.runner.Machine.Progress().Audit; audit.Disputing || audit.Checked == audit.Since {
			return errDisputing
		}
		return nil
	}) == nil
}

// forgetPast says that what the replica makes of the log from here on is no replay of its own.
func (r *Replica) forgetPast() { r.atStart.Last, r.oldDispute = 0, machine.Dispute{} }

func (r *Replica) unfence(repair func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed.Load() {
		return errStopped
	}
	if err := repair(); err != nil {
		return fmt.Errorf("cannot rebuild the service: %w", err)
	}
	r.adoptions++
	r.publish()
	r.fenced.Store(false)
	r.attention.Notify()
	return nil
}
