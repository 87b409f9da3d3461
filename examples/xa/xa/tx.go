package xa

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// A branch that does not commit ends with exactly one of the first four, wrapped with its cause.
var (
	// ErrAborted means that no branch commits. It is safe to try again.
	ErrAborted = errors.New("xa: the transaction is rolled back")
	// ErrInDoubt means that the decision was not heard. Recovery will commit all branches or none.
	ErrInDoubt = errors.New("xa: the outcome is not known")
	// ErrUnfinished means that the decision is to commit, but some branch is not yet known to be visible. Do not try again.
	ErrUnfinished = errors.New("xa: the transaction will commit, but has not finished")
	// ErrHeuristic means that someone finished a branch by hand, against the decision.
	ErrHeuristic = errors.New("xa: a database did the opposite of the decision")

	// ErrEnded is the error for using a branch, or a connection of it, after Commit, Prepare or Rollback.
	ErrEnded = errors.New("xa: the branch has already ended")
)

// Tx is one service's branch of a transaction. It and its connections are for one goroutine at a time.
type Tx struct {
	manager *Manager
	xid     protocol.XID
	trace   func(Step)

	parts     []part
	databases []string // of parts
	expect    int
	ended     bool

	failure atomic.Pointer[error] // why it may not commit; concurrent requests may set it
}

// part is a branch's work on one connection, which it holds until release.
type part interface {
	// prepare returns nil only if the work is durably prepared.
	prepare(ctx context.Context) error
	commit(ctx context.Context) error
	rollback(ctx context.Context) error
	// release gives up the connection, in whatever state. What is prepared stays so, for recovery.
	release()
}

// XID is the text with which another service can [Manager.Branch] the transaction.
func (tx *Tx) XID() string { return string(tx.xid) }

// Expect adds n to the number of branches that must join with this one's XID before a commit.
// Use it when you hand out the XID and do not wait to hear that the other has joined.
//
// Every [Manager.Branch] of the XID counts, even an earlier one, so expect them all.
// A branch of [Manager.Middleware] does not count.
func (tx *Tx) Expect(n int) { tx.expect += n }

// enlist adds the part that start begins. A failure dooms the branch, which would otherwise commit without that work.
func enlist[P part](tx *Tx, m *Manager, database string, start func(protocol.PartID) (P, error)) (p P, err error) {
	switch {
	case tx.ended:
		return p, ErrEnded
	case m.prefix != tx.manager.prefix:
		err = errors.New("it was opened for another coordinator")
	case len(tx.parts) == protocol.MaxParts:
		err = fmt.Errorf("a branch has at most %d connections", protocol.MaxParts)
	default:
		p, err = start(tx.xid.Part(len(tx.parts), database))
	}
	if err != nil {
		return p, tx.fail(fmt.Errorf("xa: enlisting %s: %w", database, err))
	}
	tx.parts, tx.databases = append(tx.parts, p), append(tx.databases, database)
	tx.reach(Enlisted)
	return p, nil
}

// fail notes the first error, if err is one, and returns err.
func (tx *Tx) fail(err error) error {
	if err != nil {
		tx.failure.CompareAndSwap(nil, new(err))
	}
	return err
}

// eachPart acts on all parts at once.
func (tx *Tx) eachPart(act func(part) error) error {
	failures := make([]error, len(tx.parts))
	var others sync.WaitGroup
	for i, p := range tx.parts {
		run := func() {
			if err := act(p); err != nil {
				failures[i] = fmt.Errorf("%s: %w", tx.databases[i], err)
			}
		}
		if i == len(tx.parts)-1 {
			run()
		} else {
			others.Go(run)
		}
	}
	others.Wait()
	return errors.Join(failures...)
}
