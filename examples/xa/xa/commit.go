package xa

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
)

// cleanupTimeout bounds work that goes on after its caller's context has ended. Past it, recovery takes over.
const cleanupTimeout = 10 * time.Second

// Commit prepares this branch, votes for it, and waits for the others. It returns nil only
// when every branch has committed, so that what any of them wrote can be read.
//
// A callee whose caller is waiting for its answer must use [Tx.Prepare] instead.
func (tx *Tx) Commit(ctx context.Context) error {
	status, err := tx.vote(ctx)
	if err != nil {
		return err
	}
	return tx.complete(ctx, status, true)
}

// Prepare prepares this branch and votes for it. If that succeeds, the branch awaits the
// decision and carries it out in the background. The channel then gets one value, which
// need not be read: nil if this branch committed, or else an error as from [Tx.Commit].
func (tx *Tx) Prepare(ctx context.Context) (<-chan error, error) {
	status, err := tx.vote(ctx)
	if err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	tx.manager.spawn(func(ctx context.Context) { done <- tx.complete(ctx, status, false) })
	return done, nil
}

// Rollback aborts the whole transaction, even if ctx has ended. After Commit or Prepare it
// does nothing, so it can be deferred. It cannot fail: without this branch's vote nothing commits.
func (tx *Tx) Rollback(ctx context.Context) {
	if !tx.ended {
		tx.ended = true
		tx.abort(ctx, "rolled back")
	}
}

// vote is the first phase. If it fails, the connections have been released.
func (tx *Tx) vote(ctx context.Context) (status protocol.Status, err error) {
	if tx.ended {
		return status, ErrEnded
	}
	tx.ended = true
	if failure := tx.failure.Load(); failure != nil {
		err = *failure
	} else {
		err = tx.eachPart(func(p part) error { return tx.after(Prepared, p.prepare(ctx)) })
	}
	if err != nil {
		tx.abort(ctx, "could not prepare") // a database's message may quote data, which stays out of the log
		return status, fmt.Errorf("%w: %w", ErrAborted, err)
	}

	status, err = tx.manager.call(ctx, protocol.Request{Op: protocol.OpVote, XID: tx.xid, Databases: tx.databases, Expect: tx.expect})
	switch code := service.CodeOf(err); {
	case errors.Is(err, client.ErrNotSent), code != "" && code != service.CodeReplyTooLarge:
		tx.abort(ctx, "could not vote")
		return status, fmt.Errorf("%w: %w", ErrAborted, err)
	case err != nil:
		return status, tx.abandon(err) // the vote may count, so rolling back could split the transaction
	}
	tx.reach(Voted)
	if status.Decision == protocol.Abort {
		return status, tx.complete(ctx, status, false)
	}
	return status, nil
}

// complete is the second phase.
func (tx *Tx) complete(ctx context.Context, status protocol.Status, awaitOthers bool) (err error) {
	ask := protocol.Request{Op: protocol.OpStatus, XID: tx.xid}
	if !status.Decided() {
		if status, err = tx.manager.await(ctx, ask, protocol.Status.Decided); err != nil {
			return tx.abandon(err)
		}
	}
	tx.reach(Decided)
	failure := tx.carryOut(ctx, status.Decision)
	finish := protocol.Request{Op: protocol.OpFinish, XID: tx.xid}
	switch {
	case status.Decision == protocol.Abort:
		tx.reach(Finished)
		return fmt.Errorf("%w: %s", ErrAborted, status.Reason)
	case failure != nil: // recovery commits it, or has already
		status, err = tx.manager.await(ctx, ask, protocol.Status.Finished)
	case status.Branches == 1: // nobody else is waiting
	case awaitOthers:
		status, err = tx.manager.await(ctx, finish, protocol.Status.Finished)
	default:
		_, _ = tx.manager.call(ctx, finish) // if it is lost, the others hear from recovery
	}
	if err != nil {
		return fmt.Errorf("%w: %s: %w", ErrUnfinished, tx.xid, errors.Join(failure, err))
	}
	if status.State == protocol.Heuristic {
		return fmt.Errorf("%w: %s", ErrHeuristic, tx.xid)
	}
	tx.reach(Finished)
	return nil
}

// carryOut finishes each part on the connection that prepared it, and releases that.
func (tx *Tx) carryOut(ctx context.Context, decision protocol.Decision) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	return tx.eachPart(func(p part) error {
		defer p.release()
		if decision == protocol.Commit {
			return tx.after(PartFinished, p.commit(ctx))
		}
		return tx.after(PartFinished, p.rollback(ctx))
	})
}

// abort is for a branch whose vote is certain never to count.
func (tx *Tx) abort(ctx context.Context, reason string) {
	_ = tx.carryOut(ctx, protocol.Abort) // recovery rolls back what is left prepared
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	_, _ = tx.manager.call(ctx, protocol.Request{Op: protocol.OpAbort, XID: tx.xid, Reason: reason}) // or it times out
}

// abandon leaves the prepared parts to recovery.
func (tx *Tx) abandon(cause error) error {
	for _, p := range tx.parts {
		p.release()
	}
	return fmt.Errorf("%w: %s: %w", ErrInDoubt, tx.xid, cause)
}

func (tx *Tx) after(step Step, err error) error {
	if err == nil {
		tx.reach(step)
	}
	return err
}
