// Package workload is the clients of a fault run. They judge nothing, and write
// all that they see into a history.
package workload

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/ledger"
	"github.com/lockstep/lockstep/internal/faultrun/troupe"
	"github.com/lockstep/lockstep/timers"
)

// maxTimerDelay is the furthest that any timer is set ahead.
const maxTimerDelay = 300 * time.Millisecond

// Workload is a set of actors, each with a session of its own.
type Workload struct {
	*troupe.Troupe

	addresses func() []string
	auditor   *actor
}

// Start returns once every actor has its session. The workload owns the history until Close.
// addresses gives those of the present members, since every founder may be replaced.
func Start(ctx context.Context, seed uint64, addresses func() []string, history *check.History) (*Workload, error) {
	w := &Workload{Troupe: troupe.New(ctx, seed, history), addresses: addresses}
	history.Echoes = map[string][]ledger.Record{}
	if err := w.start(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Workload) start(ctx context.Context) (err error) {
	if w.auditor, err = w.newActor(ctx, "auditor"); err != nil {
		return err
	}
	_, stream, err := w.auditor.client.Watch(ctx, ledger.Topic, nil)
	if err != nil {
		return err
	}
	w.Running.Go(func() {
		w.auditor.follow(w.Life, stream, func(h *check.History, r ledger.Record) { h.Ledger = append(h.Ledger, r) })
	})
	for _, role := range roles {
		a, err := w.newActor(ctx, role.name)
		if err != nil {
			return err
		}
		a.Play(role.maxPause, func() bool { role.act(a); return a.client.Err() == nil })
	}
	return nil
}

// Finish has every actor make a last request, and waits until all replies, timers and
// events are in. Its error names what was still missing when ctx ended.
func (w *Workload) Finish(ctx context.Context) error {
	if err := w.Stop(ctx); err != nil {
		return err
	}
	last := w.auditor.call(ctx, ledger.Request{Op: ledger.Schedule, After: maxTimerDelay})
	if last.Outcome != check.Answered {
		return errors.New("the last timer cannot be set")
	}
	for !w.drained(timers.ID(last.Reply.Result)) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return errors.New("the last timer or the last events have not come")
		}
	}
	return nil
}

func (w *Workload) drained(lastTimer timers.ID) (drained bool) {
	w.Record(func(h *check.History) {
		echoes := map[string]int{}
		for _, r := range h.Ledger {
			drained = drained || r.Op == ledger.Fired && r.Timer == lastTimer
			if r.Op == ledger.Echo {
				echoes[r.Actor]++
			}
		}
		for actor, count := range echoes {
			drained = drained && len(h.Echoes[actor]) >= count
		}
	})
	return drained
}

// dial returns a session that is closed when life ends.
func (w *Workload) dial(ctx, life context.Context) (*client.Client, error) {
	c, err := client.Dial(ctx, w.addresses(), client.WithEvents())
	if err == nil {
		w.CloseAfter(life, c)
	}
	return c, err
}
