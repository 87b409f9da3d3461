package events

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/fields"
)

func compareTopics(a, b Topic) int {
	return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Name, b.Name), cmp.Compare(a.splitAt, b.splitAt))
}

func (t Topic) save(w *fields.Writer) {
	w.Uint(t.Owner)
	w.String(t.Name)
	w.Uint(t.splitAt)
}

func loadTopic(r *fields.Reader) Topic {
	return Topic{Owner: r.Uint(), Name: r.String(), splitAt: r.Uint()}
}

// Freeze captures the stored events without copying them. The returned function
// may run on another goroutine. Streams are saved by their sessions.
func (h *Hub) Freeze() func(*fields.Writer) {
	last := h.last
	var topics []topic
	for _, t := range h.topics {
		if len(t.events) > 0 {
			topics = append(topics, topic{key: t.key, events: t.events})
		}
	}
	return func(w *fields.Writer) {
		slices.SortFunc(topics, func(a, b topic) int { return compareTopics(a.key, b.key) })
		w.Uint(last)
		w.Count(len(topics))
		for _, t := range topics {
			t.key.save(w)
			w.Count(len(t.events))
			for _, e := range t.events {
				w.Uint(e.number)
				w.Bytes(e.payload)
			}
		}
	}
}

// Load reads what [Hub.Freeze] wrote into an empty hub.
func (h *Hub) Load(r *fields.Reader) {
	h.last = r.Uint()
	for range r.Items() {
		t := h.topic(loadTopic(r))
		for range r.Items() {
			h.add(t, event{number: r.Uint(), payload: r.Bytes()})
		}
	}
}

// Save writes the stream's position and subscriptions.
func (s *Stream) Save(w *fields.Writer) {
	w.Uint(s.read)
	w.Uint(uint64(s.end))
	w.Count(len(s.subscriptions))
	for _, sub := range slices.SortedFunc(maps.Keys(s.subscriptions), func(a, b *subscription) int {
		return cmp.Or(compareTopics(a.topic.key, b.topic.key), cmp.Compare(a.after, b.after), cmp.Compare(a.until, b.until))
	}) {
		sub.topic.key.save(w)
		w.Uint(sub.after)
		w.Uint(sub.until)
	}
}

// LoadStream reads what [Stream.Save] wrote.
func (h *Hub) LoadStream(session uint64, r *fields.Reader) *Stream {
	s := h.NewStream(session)
	s.read, s.end = r.Uint(), fb.StreamEnd(r.Uint())
	for range r.Items() {
		s.add(loadTopic(r), r.Uint(), r.Uint())
	}
	return s
}
