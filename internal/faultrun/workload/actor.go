package workload

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/ledger"
	"github.com/lockstep/lockstep/internal/faultrun/troupe"
	"github.com/lockstep/lockstep/timers"
)

// actor sends numbered requests from one goroutine.
type actor struct {
	*troupe.Actor

	workload  *Workload
	client    *client.Client
	sent      uint64
	lastTimer timers.ID
}

func (w *Workload) newActor(ctx context.Context, name string) (_ *actor, err error) {
	a := &actor{Actor: w.Cast(name), workload: w}
	if a.client, err = w.dial(ctx, w.Life); err != nil {
		return nil, err
	}
	w.Record(func(h *check.History) { h.Echoes[name] = nil })
	w.Running.Go(func() {
		a.follow(w.Life, a.client.Events(), func(h *check.History, r ledger.Record) { h.Echoes[name] = append(h.Echoes[name], r) })
	})
	return a, nil
}

func (a *actor) mishap(err error) {
	if a.Life.Err() == nil {
		a.Mishap(err)
	}
}

// follow passes a stream's records to add, under the history's lock, until ctx ends.
func (a *actor) follow(ctx context.Context, stream *client.Stream, add func(*check.History, ledger.Record)) {
	for {
		var r ledger.Record
		event, err := stream.Next(ctx)
		if err == nil {
			r, err = ledger.Decode[ledger.Record](event)
		}
		if err != nil {
			if ctx.Err() == nil {
				a.mishap(err)
			}
			return
		}
		a.Record(func(h *check.History) { add(h, r) })
	}
}

// begin numbers a request, and returns its operation and its bytes. A few are
// padded, so that they span sectors and frames, and the log grows.
func (a *actor) begin(via check.Via, request ledger.Request) (*check.Operation, []byte) {
	a.sent++
	request.Actor, request.Number = a.Name, a.sent
	op := &check.Operation{Request: request, Via: via, Called: a.Now(), Outcome: check.Unknown}
	a.Record(func(h *check.History) { h.Operations = append(h.Operations, op) })
	encoded := ledger.Encode(request)
	if via == check.Message && a.Rand.IntN(16) == 0 {
		encoded = append(encoded, bytes.Repeat([]byte{' '}, a.Rand.IntN(12<<10))...)
	}
	return op, encoded
}

// end records a result. Only a caller's own deadline or a full disk may fail a request.
func (a *actor) end(op *check.Operation, reply []byte, err error) {
	returned, outcome := a.Now(), check.Unknown
	var r ledger.Record
	if err == nil {
		r, err = ledger.Decode[ledger.Record](reply)
	}
	if err == nil {
		outcome = check.Answered
	} else if errors.Is(err, client.ErrNotSent) {
		outcome = check.NotSent
	}
	if err != nil && !isExpected(err) {
		a.mishap(err)
	}
	a.Record(func(*check.History) { op.Returned, op.Outcome, op.Reply = returned, outcome, r })
}

func isExpected(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, client.ErrDiskFull)
}

func (a *actor) call(ctx context.Context, request ledger.Request) *check.Operation {
	for {
		op, msg := a.begin(check.Message, request)
		reply, err := a.client.Call(ctx, msg)
		if a.end(op, reply, err); !errors.Is(err, client.ErrDiskFull) {
			return op
		}
		time.Sleep(troupe.RefusalPause)
	}
}
