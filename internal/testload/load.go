// Package testload keeps a cluster that runs [NewJournal] busy, and checks the
// promises against all that its clients saw.
package testload

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
)

// patience ends a test that is stuck. None should come near it.
const patience = 2 * time.Minute

// Load keeps a cluster busy with a caller, a pipeline and a reader, and records
// all that they and a watcher see.
type Load struct {
	// Ctx ends with the test, or when it is stuck.
	Ctx context.Context

	t       *testing.T
	address string
	options []client.DialOption

	stopping atomic.Bool
	workers  sync.WaitGroup
	senders  [2]sender
	queries  atomic.Int64
	latest   atomic.Uint64 // the highest line that a call has returned

	watcher *client.Client
	mu      sync.Mutex
	events  []line
}

type sender struct {
	sent     uint64
	replies  []line
	answered atomic.Int64
}

// Start dials one member only: the clients must learn of the others. Any failed call fails the test.
func Start(t *testing.T, address string, options ...client.DialOption) *Load {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	l := &Load{t: t, Ctx: ctx, address: address, options: append(options, client.WithSessionTimeout(patience))}
	l.watcher = l.dial()
	_, stream, err := l.watcher.Watch(ctx, journalTopic, nil)
	if err != nil {
		t.Fatal(err)
	}
	var watching sync.WaitGroup
	watching.Go(func() { l.watch(stream) })
	caller, pipeliner, reader := l.dial(), l.dial(), l.dial()
	l.workers.Go(func() { l.call(caller, 1) })
	l.workers.Go(func() { l.pipeline(pipeliner, 2) })
	l.workers.Go(func() { l.read(reader) })
	t.Cleanup(func() {
		cancel()
		l.workers.Wait()
		watching.Wait()
	})
	l.AwaitProgress()
	return l
}

func (l *Load) dial() *client.Client {
	c, err := client.Dial(l.Ctx, []string{l.address}, l.options...)
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (l *Load) running() bool { return !l.stopping.Load() && l.Ctx.Err() == nil }

func (l *Load) call(c *client.Client, id uint64) {
	s := &l.senders[id-1]
	for l.running() {
		s.sent++
		reply, err := c.Call(l.Ctx, line{Sender: id, Sequence: s.sent}.encode())
		if err != nil {
			l.t.Errorf("a call failed: %v", err)
			return
		}
		s.replies = append(s.replies, decodeLine(reply))
		s.answered.Add(1)
		l.latest.Store(decodeLine(reply).Number)
	}
}

func (l *Load) pipeline(c *client.Client, id uint64) {
	s := &l.senders[id-1]
	p := c.Pipeline(func(reply []byte, err error) {
		if err == nil { // a failure shows as a missing reply
			s.replies = append(s.replies, decodeLine(reply))
			s.answered.Add(1)
		}
	}, client.WithWindow(40))
	for l.running() {
		s.sent++
		if err := p.Send(l.Ctx, line{Sender: id, Sequence: s.sent}.encode()); err != nil {
			l.t.Errorf("a send failed: %v", err)
			return
		}
	}
	if err := p.Flush(l.Ctx); err != nil {
		l.t.Errorf("a flush failed: %v", err)
	}
}

func (l *Load) read(c *client.Client) {
	for l.running() {
		atLeast := l.latest.Load()
		state, err := query(l.Ctx, c)
		if err != nil || state.Lines < atLeast {
			l.t.Errorf("a query after line %d was acknowledged saw %d lines: %v", atLeast, state.Lines, err)
			return
		}
		l.queries.Add(1)
	}
}

func query(ctx context.Context, c *client.Client, options ...client.QueryOption) (state journal, err error) {
	answer, err := c.Query(ctx, nil, options...)
	if err == nil {
		_, err = fmt.Fscan(strings.NewReader(string(answer)), &state.Lines, &state.Timers, &state.Checksum)
	}
	return state, err
}

func (l *Load) watch(stream *client.Stream) {
	for {
		event, err := stream.Next(l.Ctx)
		if err != nil {
			if l.Ctx.Err() == nil {
				l.t.Errorf("the stream ended: %v", err)
			}
			return
		}
		seen := decodeLine(event)
		if now := time.Now().UnixNano(); seen.Time > now {
			l.t.Errorf("%+v arrived at %d, before its own time", seen, now)
		}
		l.mu.Lock()
		l.events = append(l.events, seen)
		l.mu.Unlock()
	}
}

func (l *Load) seen() []line {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events
}

// AwaitProgress waits until every client has got more than it had in flight.
func (l *Load) AwaitProgress() {
	l.t.Helper()
	calls, sends, queries, events := l.senders[0].answered.Load(), l.senders[1].answered.Load(), l.queries.Load(), len(l.seen())
	l.Eventually("every client makes progress", func() bool {
		return l.senders[0].answered.Load() > calls+2*timerEvery && l.senders[1].answered.Load() > sends+500 &&
			l.queries.Load() > queries+5 && len(l.seen()) > events+500
	})
}

// Finish stops the load, lets the timers fire, and checks every promise, and
// that the members at these addresses reach the same state.
func (l *Load) Finish(addresses []string) {
	l.t.Helper()
	l.stopping.Store(true)
	l.workers.Wait()
	var final journal
	l.Eventually("the timers fire and the watcher sees every line", func() bool {
		state, err := query(l.Ctx, l.watcher)
		final = state
		return err == nil && state.Timers == 0 && uint64(len(l.seen())) >= state.Lines
	})
	events := l.seen()
	l.checkEvents(events, final)
	l.checkTimers(events)
	for i := range l.senders {
		l.checkSender(events, uint64(i+1))
	}
	for _, address := range addresses {
		l.Eventually(address+" has the same state as the leader", func() bool {
			state, err := query(l.Ctx, l.watcher, client.StaleAt(address))
			return err == nil && state == final
		})
	}
	l.t.Logf("%d lines, %d calls, %d queries", final.Lines, l.senders[0].sent, l.queries.Load())
}

// Acknowledged is the number of lines that the journal is known to have had.
func (l *Load) Acknowledged() uint64 { return l.latest.Load() }

// Eventually waits for a condition.
func (l *Load) Eventually(what string, holds func() bool) {
	l.t.Helper()
	for !holds() {
		if l.Ctx.Err() != nil || l.t.Failed() {
			l.t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
