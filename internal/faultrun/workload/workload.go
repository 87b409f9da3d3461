// Package workload is the clients of a fault run. They judge nothing, and write
// all that they see into a history.
package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/ledger"
	"github.com/lockstep/lockstep/timers"
)

// maxTimerDelay is the furthest that any timer is set ahead.
const maxTimerDelay = 300 * time.Millisecond

// Workload is a set of actors, each with a session of its own.
type Workload struct {
	ctx       context.Context
	cancel    context.CancelFunc
	addresses func() []string
	stopping  chan struct{}
	auditor   *actor
	actors    []*actor
	running   sync.WaitGroup // all that may write to the history

	mu      sync.Mutex
	history *check.History
}

// Start returns once every actor has its session. The workload owns the history until Close.
// addresses gives those of the present members, since every founder may be replaced.
func Start(ctx context.Context, seed uint64, addresses func() []string, history *check.History) (*Workload, error) {
	w := &Workload{addresses: addresses, stopping: make(chan struct{}), history: history}
	w.ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	history.Echoes = map[string][]ledger.Record{}
	if err := w.start(ctx, seed); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Workload) start(ctx context.Context, seed uint64) (err error) {
	if w.auditor, err = w.newActor(ctx, "auditor", rand.NewPCG(seed, 0)); err != nil {
		return err
	}
	_, stream, err := w.auditor.client.Watch(ctx, ledger.Topic, nil)
	if err != nil {
		return err
	}
	w.running.Go(func() {
		w.auditor.follow(w.ctx, stream, func(r ledger.Record) { w.history.Ledger = append(w.history.Ledger, r) })
	})
	for i, role := range roles {
		a, err := w.newActor(ctx, role.name, rand.NewPCG(seed, uint64(i+1)))
		if err != nil {
			return err
		}
		w.actors = append(w.actors, a)
		w.running.Go(func() { a.run(role) })
	}
	return nil
}

// Finish has every actor make a last request, and waits until all replies, timers and
// events are in. Its error names what was still missing when ctx ended.
func (w *Workload) Finish(ctx context.Context) error {
	close(w.stopping)
	for _, a := range w.actors {
		select {
		case <-a.done:
		case <-ctx.Done():
			return fmt.Errorf("%s has no answer", a.name)
		}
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
	w.mu.Lock()
	defer w.mu.Unlock()
	echoes := map[string]int{}
	for _, r := range w.history.Ledger {
		drained = drained || r.Op == ledger.Fired && r.Timer == lastTimer
		if r.Op == ledger.Echo {
			echoes[r.Actor]++
		}
	}
	for actor, count := range echoes {
		drained = drained && len(w.history.Echoes[actor]) >= count
	}
	return drained
}

// Close ends the sessions, while the cluster still runs, and gives the history back.
func (w *Workload) Close() {
	w.cancel()
	w.running.Wait()
}

func (w *Workload) record(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *Workload) now() time.Duration { return time.Since(w.history.Began) }

// dial returns a session that is closed when life ends.
func (w *Workload) dial(ctx, life context.Context) (*client.Client, error) {
	c, err := client.Dial(ctx, w.addresses(), client.WithEvents())
	if err == nil {
		w.running.Go(func() {
			<-life.Done()
			_ = c.Close() // in an outage the session is left to expire
		})
	}
	return c, err
}
