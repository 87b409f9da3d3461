package ingress

import (
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/outbox"
	"github.com/lockstep/lockstep/internal/signal"
	"github.com/lockstep/lockstep/service"
)

const (
	// maxEntrySize is about how large an entry gets.
	maxEntrySize = 512 << 10
	// batchOverhead and positionSize are about what a batch adds to the entry's table.
	batchOverhead = 48
	positionSize  = 16
	// maxReadPositions is the most streams that a lane acknowledges at once.
	maxReadPositions = 32 << 10

	// creditBudget is shared by the sessions that have requests waiting.
	creditBudget = 32 << 20
	// maxQueued bounds all lanes together. Credit cannot be taken back, so sessions
	// that earned theirs in turn and then all send at once would pass the budget.
	maxQueued = 2 * creditBudget
	// minWindow is the credit of a session that is new or sends little.
	minWindow = 64 << 10
)

// queue is what waits for the sequencer.
type queue struct {
	wake signal.Signal
	room *semaphore.Weighted // counts the request bytes in lanes

	mu      sync.Mutex
	waiting int     // request bytes in lanes
	lanes   []*lane // those with something to send, served in turn
	control control
}

// lane is one connection's part of the queue. Credit bounds its requests, and
// acknowledgements merge, so a reader waits for room only at maxQueued.
type lane struct {
	session service.SessionID

	// Guarded by queue.mu.
	requests        outbox.Queue
	resultsReceived uint64
	eventsRead      map[uint64]uint64 // event numbers by stream
	acked           bool              // a frame has come since the last batch
	queued          bool
}

// control is the part of an entry that is not batches. Each connection adds to
// it at most once before it waits.
type control struct {
	opens              []*fb.OpenT
	expired, forgotten []service.SessionID
	commands           []*fb.CommandT
	// applied is closed when the entry has been applied. If nil, nobody asked for one.
	applied chan struct{}
}

func newQueue() *queue { return &queue{wake: signal.New(), room: semaphore.NewWeighted(maxQueued)} }

func (q *queue) addControl(add func(*control)) (applied <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	add(&q.control)
	if q.control.applied == nil {
		q.control.applied = make(chan struct{})
	}
	q.wake.Notify()
	return q.control.applied
}

// addRequests takes a frame into its lane. The caller has acquired room for body.
func (q *queue) addRequests(l *lane, header *fb.RequestsT, body []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if header.Offset != l.requests.End() {
		// The client has learnt that the log holds all before this offset.
		q.release(l.requests.Len())
		l.requests = outbox.At(header.Offset)
	}
	l.requests.Append(body)
	if q.waiting += len(body); q.waiting >= maxEntrySize {
		q.wake.Notify()
	}
	if l.requests.Len() > wire.MaxWindow || len(l.eventsRead)+len(header.EventsRead) > maxReadPositions {
		return fmt.Errorf("%w: the client sent more than its credit allowed", codec.ErrMalformed)
	}
	l.resultsReceived, l.acked = header.ResultsReceived, true
	for _, position := range header.EventsRead {
		if l.eventsRead == nil {
			l.eventsRead = map[uint64]uint64{}
		}
		l.eventsRead[position.Stream] = position.Number
	}
	if !l.queued {
		l.queued = true
		q.lanes = append(q.lanes, l)
		q.wake.Notify()
	}
	return nil
}

// drop empties the lane of a connection that has ended. Its client resends.
func (q *queue) drop(l *lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.release(l.requests.Len())
	l.requests.TrimTo(l.requests.End())
}

// release follows request bytes out of a lane. q.mu is held.
func (q *queue) release(size int) {
	q.waiting -= size
	q.room.Release(int64(size))
}

// fillsEntry reports whether a whole entry's worth of requests is waiting.
func (q *queue) fillsEntry() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting >= maxEntrySize
}

// window grants credit: a few times what the session has just used, so that idle
// sessions hold little, and at most its share while others are waiting too.
func (q *queue) window(advance uint64) uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	share := uint64(creditBudget / max(len(q.lanes), 1))
	return max(minWindow, min(8*advance, share, wire.MaxWindow))
}

// fill moves what is waiting into an entry. Without withRequests it leaves the
// requests behind. It returns whether the entry is needed, and the channel, if
// any, to close once that is applied.
func (q *queue) fill(entry *wire.EntryBuilder, withRequests bool) (needed bool, applied chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	entry.Entry.Opens, entry.Entry.Expired, entry.Entry.Forgotten = q.control.opens, q.control.expired, q.control.forgotten
	entry.Entry.Commands = q.control.commands
	applied, q.control = q.control.applied, control{}

	room := maxEntrySize
	for turns := len(q.lanes); turns > 0 && room > 0; turns-- {
		l := q.lanes[0]
		q.lanes[0], q.lanes = nil, q.lanes[1:]
		if withRequests {
			room -= q.move(l, entry, room)
		} else if l.acked {
			room -= q.move(l, entry, 0)
		}
		if l.queued = l.requests.Len() > 0; l.queued {
			q.lanes = append(q.lanes, l)
		}
	}
	return applied != nil || len(entry.Entry.Batches) > 0, applied
}

// move adds a lane's acknowledgements and up to limit bytes of its requests
// to an entry, and returns the room that they take.
func (q *queue) move(l *lane, entry *wire.EntryBuilder, limit int) int {
	batch := &fb.BatchT{Session: l.session, Offset: l.requests.Start(), ResultsReceived: l.resultsReceived}
	for stream, number := range l.eventsRead {
		batch.EventsRead = append(batch.EventsRead, &fb.StreamPositionT{Stream: stream, Number: number})
	}
	l.requests.CopyTo(entry.ReserveBatch(batch, min(limit, l.requests.Len())), batch.Offset)
	l.requests.TrimTo(batch.Offset + uint64(batch.Length))
	q.release(int(batch.Length))
	l.eventsRead, l.acked = nil, false
	return batchOverhead + positionSize*len(batch.EventsRead) + int(batch.Length)
}
