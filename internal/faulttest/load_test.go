package faulttest

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/timers"
)

// load keeps a cluster busy with a caller, a pipeline and a reader, and records
// all that they and a watcher see.
type load struct {
	t       *testing.T
	ctx     context.Context
	cluster *testcluster.Cluster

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

func startLoad(t *testing.T, cluster *testcluster.Cluster) *load {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	l := &load{t: t, ctx: ctx, cluster: cluster}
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
	l.awaitProgress()
	return l
}

// dial names one member only: the client must learn of the others.
func (l *load) dial() *client.Client {
	c, err := client.Dial(l.ctx, l.cluster.Addresses[:1], client.WithSessionTimeout(patience))
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (l *load) running() bool { return !l.stopping.Load() && l.ctx.Err() == nil }

func (l *load) call(c *client.Client, id uint64) {
	s := &l.senders[id-1]
	for l.running() {
		s.sent++
		reply, err := c.Call(l.ctx, line{Sender: id, Sequence: s.sent}.encode())
		if err != nil {
			l.t.Errorf("a call failed: %v", err)
			return
		}
		s.replies = append(s.replies, decodeLine(reply))
		s.answered.Add(1)
		l.latest.Store(decodeLine(reply).Number)
	}
}

func (l *load) pipeline(c *client.Client, id uint64) {
	s := &l.senders[id-1]
	p := c.Pipeline(func(reply []byte, err error) {
		if err == nil { // a failure shows as a missing reply
			s.replies = append(s.replies, decodeLine(reply))
			s.answered.Add(1)
		}
	}, client.WithWindow(40))
	for l.running() {
		s.sent++
		if err := p.Send(l.ctx, line{Sender: id, Sequence: s.sent}.encode()); err != nil {
			l.t.Errorf("a send failed: %v", err)
			return
		}
	}
	if err := p.Flush(l.ctx); err != nil {
		l.t.Errorf("a flush failed: %v", err)
	}
}

func (l *load) read(c *client.Client) {
	for l.running() {
		atLeast := l.latest.Load()
		state, err := query(l.ctx, c)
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

func (l *load) watch(stream *client.Stream) {
	for {
		event, err := stream.Next(l.ctx)
		if err != nil {
			if l.ctx.Err() == nil {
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

func (l *load) seen() []line {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events
}

// awaitProgress waits until every client has got more than it had in flight.
func (l *load) awaitProgress() {
	l.t.Helper()
	calls, sends, queries, events := l.senders[0].answered.Load(), l.senders[1].answered.Load(), l.queries.Load(), len(l.seen())
	eventually(l.ctx, l.t, "every client makes progress", func() bool {
		return l.senders[0].answered.Load() > calls+2*timerEvery && l.senders[1].answered.Load() > sends+500 &&
			l.queries.Load() > queries+5 && len(l.seen()) > events+500
	})
}

// finish stops the load, lets the timers fire, and checks every promise.
func (l *load) finish() {
	l.t.Helper()
	l.stopping.Store(true)
	l.workers.Wait()
	var final journal
	eventually(l.ctx, l.t, "the timers fire and the watcher sees every line", func() bool {
		state, err := query(l.ctx, l.watcher)
		final = state
		return err == nil && state.Timers == 0 && uint64(len(l.seen())) >= state.Lines
	})
	events := l.seen()
	l.checkEvents(events, final)
	l.checkTimers(events)
	for i := range l.senders {
		l.checkSender(events, uint64(i+1))
	}
	for _, address := range l.cluster.Addresses {
		eventually(l.ctx, l.t, address+" has the same state as the leader", func() bool {
			state, err := query(l.ctx, l.watcher, client.StaleAt(address))
			return err == nil && state == final
		})
	}
	l.t.Logf("%d lines, %d calls, %d queries", final.Lines, l.senders[0].sent, l.queries.Load())
}

// checkEvents: the watcher saw each line once and in order, and time never went back.
func (l *load) checkEvents(events []line, final journal) {
	var checksum uint32
	for i, event := range events {
		if event.Number != uint64(i+1) || i > 0 && event.Time < events[i-1].Time {
			l.t.Fatalf("event %d is %+v, after %+v", i+1, event, events[max(i-1, 0)])
		}
		checksum = crc32.Update(checksum, crc32.IEEETable, event.encode())
	}
	if uint64(len(events)) != final.Lines || checksum != final.Checksum {
		l.t.Fatalf("the watcher saw %d lines with checksum %d; the service has %+v", len(events), checksum, final)
	}
}

// checkSender: each message was applied once and in order, and got its own reply.
func (l *load) checkSender(events []line, id uint64) {
	s, applied := &l.senders[id-1], 0
	for _, event := range events {
		if event.Sender != id {
			continue
		}
		if event.Sequence != uint64(applied+1) || applied >= len(s.replies) || s.replies[applied] != event {
			l.t.Fatalf("sender %d: %+v was applied as its message %d, of which %d have replies", id, event, applied+1, len(s.replies))
		}
		applied++
	}
	if uint64(applied) != s.sent || applied != len(s.replies) {
		l.t.Fatalf("sender %d sent %d, of which %d were applied and %d answered", id, s.sent, applied, len(s.replies))
	}
}

// checkTimers: each fired once, not early, in order, and before any message whose time had reached it.
func (l *load) checkTimers(events []line) {
	pending := map[timers.ID]int64{}
	var lastFired, lastMessage line
	for _, event := range events {
		if event.Sender != 0 {
			if lastMessage = event; event.Timer != 0 {
				pending[event.Timer] = event.Deadline
			}
			continue
		}
		deadline, set := pending[event.Timer]
		overtaken := lastMessage.Time >= deadline && lastMessage.Timer != event.Timer
		if !set || deadline != event.Deadline || event.Time < deadline || deadline < lastFired.Deadline || overtaken {
			l.t.Fatalf("%+v fired (pending: %v), after timer %+v and message %+v", event, set, lastFired, lastMessage)
		}
		delete(pending, event.Timer)
		lastFired = event
	}
	if len(pending) > 0 || lastFired.Timer == 0 {
		l.t.Fatalf("%d timers never fired; the last that did is %+v", len(pending), lastFired)
	}
}
