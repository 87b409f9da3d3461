// Package events stores published events until every stream that wants them has
// read them. It is replicated state: deterministic, and saved in snapshots.
//
// Every event gets the next number of one counter, and is stored once, in its
// topic. A subscription is a range of numbers in a topic, and a stream is the
// merge of its subscriptions. So one number says how far a client has read,
// and publishing costs the same for one subscriber as for a thousand.
package events

import (
	"bytes"
	"math"
	"slices"
	"sort"

	"github.com/lockstep/lockstep/codec/wire"
)

// Topic names a sequence of events. Owner is 0 for one that is published, or
// else the session whose private events these are.
type Topic struct {
	Owner uint64
	Name  string

	splitAt uint64 // if not 0, this is an old part of the topic; see splitOff
}

// Hub holds the topics that have subscriptions.
type Hub struct {
	// MaxLag is the most bytes that a topic holds. A stream that still needs
	// older events is ended.
	MaxLag int64

	notify func(session uint64)
	topics map[Topic]*topic
	last   uint64   // the number of the latest event
	size   int64    // of all topics
	dirty  []*topic // those that Settle must look at
}

type topic struct {
	key           Topic
	events        []event // never changed in place, so a snapshot can share them
	size          int64
	subscriptions []*subscription
	dirty         bool
	grown         bool // since the last Settle
}

type event struct {
	number  uint64
	payload []byte
}

func (e event) size() int64 { return int64(wire.EventSize(e.payload)) }

// subscription covers the events numbered above after, up to and including until.
type subscription struct {
	stream       *Stream
	topic        *topic
	after, until uint64
}

const unbounded = math.MaxUint64

// NewHub returns an empty hub, which calls notify for each session that has
// something new to deliver.
func NewHub(notify func(session uint64)) *Hub {
	return &Hub{notify: notify, topics: map[Topic]*topic{}}
}

// Publish stores a copy of payload, if the topic has a subscription.
func (h *Hub) Publish(key Topic, payload []byte) {
	t := h.topics[key]
	if t == nil {
		return
	}
	h.last++
	h.add(t, event{number: h.last, payload: bytes.Clone(payload)})
	t.grown = true
	h.markDirty(t)
	if t.size > h.MaxLag {
		h.limitTopic(t)
	}
	if h.size > storedLags*h.MaxLag {
		h.limitAll()
	}
}

// Settle frees what has been read, and notifies of what has been published.
// It runs at the end of each entry.
func (h *Hub) Settle() {
	for _, t := range h.dirty {
		if t.grown {
			for _, s := range t.subscriptions {
				h.notify(s.stream.session)
			}
		}
		h.trim(t)
		t.dirty, t.grown = false, false
		if len(t.subscriptions) == 0 {
			delete(h.topics, t.key)
		}
	}
	clear(h.dirty)
	h.dirty = h.dirty[:0]
}

func (h *Hub) topic(key Topic) *topic {
	t := h.topics[key]
	if t == nil {
		t = &topic{key: key}
		h.topics[key] = t
	}
	return t
}

func (h *Hub) markDirty(t *topic) {
	if !t.dirty {
		t.dirty = true
		h.dirty = append(h.dirty, t)
	}
}

func (h *Hub) add(t *topic, e event) {
	t.events = append(t.events, e)
	t.size += e.size()
	h.size += e.size()
}

// trim drops the subscriptions that are finished and the events that none needs.
func (h *Hub) trim(t *topic) {
	oldestNeeded := uint64(unbounded)
	t.subscriptions = slices.DeleteFunc(t.subscriptions, func(s *subscription) bool {
		if unread := s.eventsAfter(0); len(unread) > 0 {
			oldestNeeded = min(oldestNeeded, unread[0].number)
			return false
		}
		if s.until == unbounded {
			return false
		}
		delete(s.stream.subscriptions, s)
		return true
	})
	for len(t.events) > 0 && t.events[0].number < oldestNeeded {
		t.size -= t.events[0].size()
		h.size -= t.events[0].size()
		t.events = t.events[1:]
	}
	if len(t.events) == 0 {
		t.events = nil
	}
}

// eventsAfter returns the subscription's unread events numbered above number.
func (s *subscription) eventsAfter(number uint64) []event {
	events := s.topic.events
	events = events[firstAbove(events, max(number, s.after, s.stream.read)):]
	if s.until != unbounded {
		events = events[:firstAbove(events, s.until)]
	}
	return events
}

func firstAbove(events []event, number uint64) int {
	return sort.Search(len(events), func(i int) bool { return events[i].number > number })
}
