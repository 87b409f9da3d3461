package tableload

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/store"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/troupe"
)

// actor sends requests from one goroutine.
type actor struct {
	*troupe.Actor

	db        *store.DB
	lastValue *atomic.Int64          // of all actors
	seen      map[string]check.Value // its latest news of each key
}

func (a *actor) newValue() check.Value { return check.Value(a.lastValue.Add(1)) }

func (a *actor) put(ctx context.Context, key string) check.Access {
	return a.access(ctx, check.Access{Verb: check.Put, Key: key, Value: a.newValue()})
}

// access makes a request, and returns it with its result.
func (a *actor) access(ctx context.Context, op check.Access) check.Access {
	op.Actor, op.Called = a.Name, a.Now()
	err := a.send(ctx, &op)
	switch op.Returned = a.Now(); {
	case err == nil || errors.Is(err, client.ErrCommitted):
		op.Outcome = check.Answered
	case errors.Is(err, client.ErrOutcomeUnknown):
		op.Outcome = check.Unknown
	default:
		op.Outcome = check.NotSent
	}
	if op.Outcome == check.Answered && (op.Verb != check.CompareAndSet || op.Hit) {
		a.seen[op.Key] = op.Value
	}
	if err != nil {
		op.Error = err.Error()
		a.failed(ctx, err)
	}
	a.Record(func(h *check.History) { h.Table.Accesses = append(h.Table.Accesses, new(op)) })
	return op
}

func (a *actor) send(ctx context.Context, op *check.Access) (err error) {
	var options []store.ReadOption
	switch op.Verb {
	case check.Put:
		return a.db.Put(ctx, Table, op.Key, rowOf(op.Key, op.Value))
	case check.Delete:
		op.Hit, err = a.db.Delete(ctx, Table, op.Key)
		return err
	case check.CompareAndSet:
		op.Hit, err = a.db.CompareAndSet(ctx, Table, op.Key, rowOf(op.Key, op.Old), rowOf(op.Key, op.Value))
		return err
	case check.StaleGet:
		options = append(options, store.Stale())
	}
	row, err := a.db.Get(ctx, Table, op.Key, options...)
	op.Value = valueOf(op.Key, row)
	return err
}

// scan fills in s, and reports whether it came to its end.
func (a *actor) scan(ctx context.Context, s *check.Scan, pageRows int) bool {
	options := []store.ReadOption{store.PageRows(pageRows)}
	if s.Stale {
		options = append(options, store.Stale())
	}
	s.Actor, s.Called, s.Complete = a.Name, a.Now(), true
	for entry, err := range a.db.Scan(ctx, Table, s.Start, s.End, options...) {
		if s.Complete = err == nil; s.Complete {
			s.Rows = append(s.Rows, check.Row{Key: entry.Key, Value: valueOf(entry.Key, entry.Row)})
		} else {
			a.failed(ctx, err)
		}
	}
	s.Returned = a.Now()
	a.Record(func(h *check.History) { h.Table.Scans = append(h.Table.Scans, s) })
	return s.Complete
}

// refusals are all that may fail a request, other than its caller's giving up.
var refusals = []error{client.ErrDiskFull, client.ErrTooFewReplicas, client.ErrCommitted}

// failed goes by an error's text, since a write in doubt does not wrap the refusal of a later attempt.
func (a *actor) failed(ctx context.Context, err error) {
	if ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) {
		return
	}
	if !slices.ContainsFunc(refusals, func(refusal error) bool {
		return errors.Is(err, refusal) || strings.Contains(err.Error(), refusal.Error())
	}) {
		a.Mishap(err)
	}
	time.Sleep(troupe.RefusalPause)
}
