package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/ledger"
	"github.com/lockstep/lockstep/timers"
)

// actor sends numbered requests from one goroutine.
type actor struct {
	*Workload

	name   string
	rand   *rand.Rand
	client *client.Client
	sent   uint64
	done   chan struct{}

	lastTimer timers.ID
}

func (w *Workload) newActor(ctx context.Context, name string, source rand.Source) (_ *actor, err error) {
	a := &actor{Workload: w, name: name, rand: rand.New(source), done: make(chan struct{})}
	if a.client, err = w.dial(ctx, w.ctx); err != nil {
		return nil, err
	}
	w.record(func() { w.history.Echoes[name] = nil })
	w.running.Go(func() {
		a.follow(w.ctx, a.client.Events(), func(r ledger.Record) { w.history.Echoes[name] = append(w.history.Echoes[name], r) })
	})
	return a, nil
}

func (a *actor) run(r role) {
	defer close(a.done)
	for last := false; !last && a.ctx.Err() == nil && a.client.Err() == nil; {
		select {
		case <-time.After(a.upTo(r.maxPause)):
		case <-a.stopping:
			last = true
		}
		r.act(a)
	}
}

func (a *actor) upTo(limit time.Duration) time.Duration {
	return time.Duration(a.rand.Int64N(int64(limit)))
}

func (a *actor) mishap(err error) {
	if a.ctx.Err() == nil {
		a.record(func() { a.history.Mishaps = append(a.history.Mishaps, fmt.Sprintf("%s: %v", a.name, err)) })
	}
}

// follow passes a stream's records to add, under the history's lock, until ctx ends.
func (a *actor) follow(ctx context.Context, stream *client.Stream, add func(ledger.Record)) {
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
		a.record(func() { add(r) })
	}
}

// begin numbers a request, and returns its operation and its bytes. A few are
// padded, so that they span sectors and frames, and the log grows.
func (a *actor) begin(via check.Via, request ledger.Request) (*check.Operation, []byte) {
	a.sent++
	request.Actor, request.Number = a.name, a.sent
	op := &check.Operation{Request: request, Via: via, Called: a.now(), Outcome: check.Unknown}
	a.record(func() { a.history.Operations = append(a.history.Operations, op) })
	encoded := ledger.Encode(request)
	if via == check.Message && a.rand.IntN(16) == 0 {
		encoded = append(encoded, bytes.Repeat([]byte{' '}, a.rand.IntN(12<<10))...)
	}
	return op, encoded
}

// end records a result. Only a caller's own deadline or a full disk may fail a request.
func (a *actor) end(op *check.Operation, reply []byte, err error) {
	returned, outcome := a.now(), check.Unknown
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
	a.record(func() { op.Returned, op.Outcome, op.Reply = returned, outcome, r })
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
		time.Sleep(refusalPause)
	}
}
