package timerqueue

import (
	"github.com/lockstep/lockstep/internal/fields"
	"github.com/lockstep/lockstep/timers"
)

// Freeze captures the manager in constant time. The returned function writes
// that state, and may run on another goroutine while the manager changes.
func (m *Manager) Freeze() func(*fields.Writer) {
	queue, lastID, lastOrder, now := m.queue.Copy(), m.lastID, m.lastOrder, m.now
	return func(w *fields.Writer) {
		w.Uint(uint64(lastID))
		w.Uint(lastOrder)
		w.Time(now)
		w.Count(queue.Len())
		queue.Scan(func(timer queued) bool {
			w.Uint(uint64(timer.id))
			w.Time(timer.deadline())
			w.Uint(timer.order)
			w.Bool(timer.held)
			w.String(timer.payload)
			return true
		})
	}
}

// Load reads what [Manager.Freeze] wrote. Errors stay in r.
func Load(r *fields.Reader) *Manager {
	m := NewManager()
	m.lastID, m.lastOrder, m.now = timers.ID(r.Uint()), r.Uint(), r.Time()
	for range r.Items() {
		id := timers.ID(r.Uint())
		k := keyAt(r.Time(), r.Uint())
		k.held = r.Bool()
		m.index.add(place{k, id})
		m.insert(queued{place{k, id}, r.String()})
	}
	r.Require(m.index.sort() && m.queue.Len() == len(m.index.places), "two timers share an id or a place")
	return m
}
