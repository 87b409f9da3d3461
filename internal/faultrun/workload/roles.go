package workload

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/ledger"
	"github.com/lockstep/lockstep/internal/faultrun/troupe"
	"github.com/lockstep/lockstep/timers"
)

const (
	// patience is that of callers who give up, and is less than a failover takes.
	patience = 100 * time.Millisecond
)

// role is what an actor does again and again, after a pause of up to maxPause.
type role struct {
	name     string
	maxPause time.Duration
	act      func(*actor)
}

var roles = []role{
	{"caller 1", 80 * time.Millisecond, (*actor).useRegister},
	{"caller 2", 80 * time.Millisecond, (*actor).useRegister},
	{"reader", 50 * time.Millisecond, (*actor).query},
	{"stale reader", 150 * time.Millisecond, (*actor).queryAnyMember},
	{"pipeline", 100 * time.Millisecond, (*actor).sendBurst},
	{"timer setter", 80 * time.Millisecond, (*actor).useTimer},
	{"quitter", 150 * time.Millisecond, (*actor).callImpatiently},
	{"retrier", 400 * time.Millisecond, (*actor).retryInNewSessions},
	{"watcher", 200 * time.Millisecond, (*actor).watch},
}

func (a *actor) read() ledger.Request {
	return ledger.Request{Op: ledger.Read, Register: a.Rand.IntN(ledger.Registers)}
}

func (a *actor) swap() ledger.Request {
	return ledger.Request{Op: ledger.Swap, Register: a.Rand.IntN(ledger.Registers), Value: 1 + a.Rand.Uint64N(1<<48)}
}

// useRegister often asks a query just after a write, which is when a stale answer shows.
func (a *actor) useRegister() {
	if a.Rand.IntN(6) == 0 {
		a.call(a.Life, a.read())
		return
	}
	request := a.swap()
	if a.call(a.Life, request); a.Rand.IntN(3) == 0 {
		a.ask(a.Life, check.Query, ledger.Request{Op: ledger.Read, Register: request.Register})
	}
}

func (a *actor) query() { a.ask(a.Life, check.Query, a.read()) }

func (a *actor) queryAnyMember() {
	ctx, cancel := context.WithTimeout(a.Life, patience)
	defer cancel()
	addresses := a.workload.addresses()
	a.ask(ctx, check.StaleQuery, a.read(), client.StaleAt(addresses[a.Rand.IntN(len(addresses))]))
}

func (a *actor) ask(ctx context.Context, via check.Via, request ledger.Request, options ...client.QueryOption) {
	op, q := a.begin(via, request)
	answer, err := a.client.Query(ctx, q, options...)
	a.end(op, answer, err)
}

// sendBurst spaces its messages a little, so that several entries are in flight at once.
func (a *actor) sendBurst() {
	const maxBurst = 8
	sent := make(chan *check.Operation, maxBurst)
	pipeline := a.client.Pipeline(func(reply []byte, err error) { a.end(<-sent, reply, err) })
	for range 1 + a.Rand.IntN(maxBurst) {
		op, msg := a.begin(check.Message, ledger.Request{Op: ledger.Echo})
		if err := pipeline.Send(a.Life, msg); err != nil {
			a.end(op, nil, err)
			break
		}
		if sent <- op; a.Rand.IntN(4) == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	a.Running.Go(func() { _ = pipeline.Flush(context.WithoutCancel(a.Life)) }) // closing the client ends it
	_ = pipeline.Flush(a.Life)                                                 // the handler has each result
}

// useTimer picks delays from a few, so that some deadlines are equal and some are past.
func (a *actor) useTimer() {
	after := maxTimerDelay * time.Duration(a.Rand.IntN(6)-1) / 4
	switch a.Rand.IntN(4) {
	case 0:
		a.call(a.Life, ledger.Request{Op: ledger.Cancel, Timer: a.lastTimer})
	case 1:
		a.call(a.Life, ledger.Request{Op: ledger.Reschedule, Timer: a.lastTimer, After: after})
	default:
		a.lastTimer = timers.ID(a.call(a.Life, ledger.Request{Op: ledger.Schedule, After: after}).Reply.Result)
	}
}

func (a *actor) callImpatiently() {
	ctx, cancel := context.WithTimeout(a.Life, a.UpTo(patience))
	defer cancel()
	select {
	case <-a.Stopping(): // its last call is answered, and so are all before it
		ctx = a.Life
	default:
	}
	a.call(ctx, ledger.Request{Op: ledger.Echo})
}

// retryInNewSessions is a process that keeps dying, and repeats its call under one
// idempotency key. It also repeats some that were answered, and the answers must be the same.
func (a *actor) retryInNewSessions() {
	op, msg := a.begin(check.Message, a.swap())
	key := client.WithIdempotencyKey(fmt.Sprint(a.Name, op.Request.Number))
	var first []byte
	for wanted, wait := 1+a.Rand.IntN(2), patience; a.Life.Err() == nil; wait += patience {
		reply, err := a.callInNewSession(msg, key, wait)
		if err == nil && first != nil && !bytes.Equal(first, reply) {
			err = fmt.Errorf("a repeated key got %x after %x", reply, first)
		} else if err == nil {
			first, wanted = reply, wanted-1
		}
		if wanted == 0 || err != nil && !isExpected(err) {
			a.end(op, reply, err)
			return
		}
		time.Sleep(troupe.RefusalPause)
	}
}

func (a *actor) callInNewSession(msg []byte, key client.CallOption, wait time.Duration) ([]byte, error) {
	life, end := context.WithCancel(a.Life)
	defer end()
	c, err := a.workload.dial(a.Life, life)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(life, wait)
	defer cancel()
	return c.Call(ctx, msg, key)
}

func (a *actor) watch() {
	op, msg := a.begin(check.Message, ledger.Request{Op: ledger.Watch})
	first, stream, err := a.client.Watch(a.Life, ledger.Topic, msg)
	if a.end(op, first, err); err != nil {
		return
	}
	defer stream.Close()
	seen := &check.Stream{First: op.Reply}
	a.Record(func(h *check.History) { h.Streams = append(h.Streams, seen) })
	ctx, cancel := context.WithTimeout(a.Life, a.UpTo(1500*time.Millisecond))
	defer cancel()
	go func() {
		select {
		case <-a.Stopping():
			cancel()
		case <-ctx.Done():
		}
	}()
	a.follow(ctx, stream, func(_ *check.History, r ledger.Record) { seen.Events = append(seen.Events, r) })

	// It must catch up with the auditor, or a watch that yields nothing would pass.
	var target uint64
	a.Record(func(h *check.History) {
		if all := h.Ledger; len(all) > 0 {
			target = all[len(all)-1].Index
		}
	})
	rest, done := context.WithCancel(a.Life)
	defer done()
	if seen.First.Index+uint64(len(seen.Events)) < target {
		a.follow(rest, stream, func(_ *check.History, r ledger.Record) {
			if seen.Events = append(seen.Events, r); r.Index >= target {
				done()
			}
		})
	}
}
