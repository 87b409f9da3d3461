// Package troupe starts, paces and ends the clients of a fault run, and guards the history that they write.
package troupe

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/check"
)

// RefusalPause is how long an actor waits after a refusal.
const RefusalPause = 30 * time.Millisecond

// Troupe is a set of actors. It owns the history until Close.
type Troupe struct {
	// Life ends at Close.
	Life context.Context
	// Running counts all that may write to the history.
	Running sync.WaitGroup

	end      context.CancelFunc
	seed     uint64
	cast     uint64
	playing  []*Actor
	stopping chan struct{}

	mu      sync.Mutex
	history *check.History
}

// New returns a troupe with no actors, which outlives ctx.
func New(ctx context.Context, seed uint64, history *check.History) *Troupe {
	t := &Troupe{seed: seed, stopping: make(chan struct{}), history: history}
	t.Life, t.end = context.WithCancel(context.WithoutCancel(ctx))
	return t
}

// Record runs use under the history's lock.
func (t *Troupe) Record(use func(*check.History)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	use(t.history)
}

// Now is the time in the history.
func (t *Troupe) Now() time.Duration { return time.Since(t.history.Began) }

// CloseAfter closes sessions when life ends. In an outage they are left to expire.
func (t *Troupe) CloseAfter(life context.Context, sessions io.Closer) {
	t.Running.Go(func() {
		<-life.Done()
		_ = sessions.Close()
	})
}

// Stopping is closed by Stop.
func (t *Troupe) Stopping() <-chan struct{} { return t.stopping }

// Stop has every actor that plays act a last time. Its error names one that had not when ctx ended.
func (t *Troupe) Stop(ctx context.Context) error {
	close(t.stopping)
	for _, a := range t.playing {
		select {
		case <-a.done:
		case <-ctx.Done():
			return fmt.Errorf("%s has no answer", a.Name)
		}
	}
	return nil
}

// Close ends the sessions, while the cluster still runs, and gives the history back.
func (t *Troupe) Close() {
	t.end()
	t.Running.Wait()
}

// Actor sends requests from one goroutine.
type Actor struct {
	*Troupe

	Name string
	Rand *rand.Rand
	done chan struct{}
}

// Cast returns an actor whose choices follow from the seed and the order of casting.
func (t *Troupe) Cast(name string) *Actor {
	defer func() { t.cast++ }()
	return &Actor{Troupe: t, Name: name, Rand: rand.New(rand.NewPCG(t.seed, t.cast)), done: make(chan struct{})}
}

// Play begins to call act after each random pause, for as long as that returns true.
func (a *Actor) Play(maxPause time.Duration, act func() bool) {
	a.playing = append(a.playing, a)
	a.Running.Go(func() {
		defer close(a.done)
		for last := false; !last && a.Life.Err() == nil; {
			select {
			case <-time.After(a.UpTo(maxPause)):
			case <-a.stopping:
				last = true
			}
			last = !act() || last
		}
	})
}

// UpTo returns a random time below limit.
func (a *Actor) UpTo(limit time.Duration) time.Duration {
	return time.Duration(a.Rand.Int64N(int64(limit)))
}

// Mishap records a failure that no fault excuses.
func (a *Actor) Mishap(err error) {
	a.Record(func(h *check.History) { h.Mishaps = append(h.Mishaps, fmt.Sprintf("%s: %v", a.Name, err)) })
}
