package events

import (
	"container/heap"
	"iter"

	"github.com/lockstep/lockstep/codec/wire/fb"
)

// Stream is the events that one client reads through one handle.
type Stream struct {
	hub     *Hub
	session uint64
	read    uint64 // the client has read the events up to this number
	end     fb.StreamEnd

	// Nothing replicated depends on the order in which these are visited.
	subscriptions map[*subscription]struct{}
	open          map[Topic]*subscription // those that are unbounded
}

// NewStream returns a stream of the given session, with no subscription.
func (h *Hub) NewStream(session uint64) *Stream {
	return &Stream{
		hub:           h,
		session:       session,
		subscriptions: map[*subscription]struct{}{},
		open:          map[Topic]*subscription{},
	}
}

// End says whether, and why, the stream ends after its remaining events.
func (s *Stream) End() fb.StreamEnd { return s.end }

// Subscribe adds the topic's later events.
func (s *Stream) Subscribe(key Topic) {
	if s.end == fb.StreamEndOpen && s.open[key] == nil {
		s.add(key, s.hub.last, unbounded)
	}
}

// Unsubscribe leaves out the topic's later events, and reports whether the
// stream was subscribed.
func (s *Stream) Unsubscribe(key Topic) bool {
	sub := s.open[key]
	if sub == nil {
		return false
	}
	delete(s.open, key)
	sub.until = s.hub.last
	s.hub.markDirty(sub.topic)
	return true
}

// Finish ends the stream after the events published so far.
func (s *Stream) Finish() {
	s.UnsubscribeAll()
	s.setEnd(fb.StreamEndUnsubscribed)
}

// UnsubscribeAll leaves out all later events.
func (s *Stream) UnsubscribeAll() {
	for key := range s.open {
		s.Unsubscribe(key)
	}
}

// Discard gives up the unread events as well as the later ones.
func (s *Stream) Discard() {
	s.UnsubscribeAll()
	s.MarkRead(s.hub.last)
}

// MarkRead notes that the client has read the events up to number.
func (s *Stream) MarkRead(number uint64) {
	s.read = max(s.read, min(number, s.hub.last))
	for sub := range s.subscriptions {
		if len(sub.topic.events) > 0 {
			s.hub.markDirty(sub.topic)
		}
	}
}

// After yields, in order, the unread events numbered above number.
func (s *Stream) After(number uint64) iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		var runs byFirstEvent
		for sub := range s.subscriptions {
			if events := sub.eventsAfter(number); len(events) > 0 {
				runs = append(runs, events)
			}
		}
		heap.Init(&runs)
		for len(runs) > 0 && yield(runs[0][0].number, runs[0][0].payload) {
			if runs[0] = runs[0][1:]; len(runs[0]) == 0 {
				runs[0], runs = runs[len(runs)-1], runs[:len(runs)-1]
			}
			if len(runs) > 1 {
				heap.Fix(&runs, 0)
			}
		}
	}
}

func (s *Stream) add(key Topic, after, until uint64) {
	sub := &subscription{stream: s, topic: s.hub.topic(key), after: after, until: until}
	sub.topic.subscriptions = append(sub.topic.subscriptions, sub)
	s.subscriptions[sub] = struct{}{}
	if until == unbounded {
		s.open[key] = sub
	}
}

func (s *Stream) lagged() {
	s.Discard()
	s.setEnd(fb.StreamEndLagged)
}

func (s *Stream) setEnd(end fb.StreamEnd) {
	s.end = end
	s.hub.notify(s.session)
}

// byFirstEvent is a heap of non-empty runs. It is only ever fixed, not pushed to.
type byFirstEvent [][]event

func (h byFirstEvent) Len() int           { return len(h) }
func (h byFirstEvent) Less(i, j int) bool { return h[i][0].number < h[j][0].number }
func (h byFirstEvent) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (byFirstEvent) Push(any)             { panic("events: runs are not pushed") }
func (byFirstEvent) Pop() any             { panic("events: runs are not popped") }
