// Package timerqueue holds a service's pending timers, and fires them by cluster time.
package timerqueue

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/timers"
)

// Manager holds pending timers. It reads no clock and is not safe for
// concurrent use.
//
// Time passes in rounds, each begun by [Manager.Advance]. A timer that a timer
// callback schedules as already due is held for the next round, so that one
// which keeps rescheduling itself cannot stop a round from ending.
type Manager struct {
	queue *btree.BTreeG[queued]
	index index // derived from queue, so it is not in a snapshot

	lastID    timers.ID
	lastOrder uint64
	now       time.Time
	firing    bool // a timer callback is running
	due       bool // the first timer in queue may fire in this round
}

// key orders the queue. Held timers sort last.
type key struct {
	seconds int64
	order   uint64
	nanos   int32
	held    bool
}

type queued struct {
	place
	payload string
}

func keyAt(deadline time.Time, order uint64) key {
	return key{seconds: deadline.Unix(), nanos: int32(deadline.Nanosecond()), order: order}
}

func (k key) deadline() time.Time { return time.Unix(k.seconds, int64(k.nanos)).UTC() }

func (k key) reachedBy(now time.Time) bool {
	seconds := now.Unix()
	return k.seconds < seconds || k.seconds == seconds && int(k.nanos) <= now.Nanosecond()
}

func (k key) before(other key) bool {
	switch {
	case k.held != other.held:
		return other.held
	case k.seconds != other.seconds:
		return k.seconds < other.seconds
	case k.nanos != other.nanos:
		return k.nanos < other.nanos
	default:
		return k.order < other.order
	}
}

// NewManager returns a manager with no timers.
func NewManager() *Manager {
	firesBefore := func(a, b queued) bool { return a.before(b.key) }
	return &Manager{queue: btree.NewBTreeGOptions(firesBefore, btree.Options{Degree: 16, NoLocks: true})}
}

// Schedule implements [timers.Scheduler].
func (m *Manager) Schedule(deadline time.Time, payload []byte) timers.ID {
	m.lastID++
	at := place{m.nextKey(deadline), m.lastID}
	m.index.add(at)
	m.insert(queued{at, string(payload)})
	return m.lastID
}

// Reschedule implements [timers.Scheduler].
func (m *Manager) Reschedule(id timers.ID, deadline time.Time) bool {
	return m.move(id, m.nextKey(deadline))
}

// Cancel implements [timers.Scheduler].
func (m *Manager) Cancel(id timers.ID) bool {
	at, _ := m.remove(id)
	if at != nil {
		at.key = key{}
		m.forget()
	}
	return at != nil
}

// Len is the number of pending timers.
func (m *Manager) Len() int { return m.queue.Len() }

// Advance begins a round at now, and releases the timers held in the last one.
func (m *Manager) Advance(now time.Time) {
	m.now = now
	for last, ok := m.queue.Max(); ok && last.held; last, ok = m.queue.Max() {
		last.held = false
		m.move(last.id, last.key)
	}
	m.refreshDue()
}

// Due reports whether a timer is waiting to fire in this round.
func (m *Manager) Due() bool { return m.due }

// Fire removes the next due timer, if there is one, and passes it to callback.
func (m *Manager) Fire(callback func(timers.Timer)) {
	if !m.due {
		return
	}
	first, _ := m.queue.PopMin()
	m.forget()
	m.refreshDue()

	m.firing = true
	defer func() { m.firing = false }()
	callback(timers.Timer{ID: first.id, Deadline: first.deadline(), Payload: []byte(first.payload)})
}

// Next returns the time from which a new round would fire a timer.
func (m *Manager) Next() (time.Time, bool) {
	if last, ok := m.queue.Max(); ok && last.held {
		return m.now, true
	}
	first, ok := m.queue.Min()
	return first.deadline(), ok
}

func (m *Manager) nextKey(deadline time.Time) key {
	m.lastOrder++
	k := keyAt(deadline, m.lastOrder)
	k.held = m.firing && k.reachedBy(m.now)
	return k
}

func (m *Manager) insert(timer queued) {
	m.queue.Load(timer)
	m.due = m.due || !timer.held && timer.reachedBy(m.now)
}

func (m *Manager) move(id timers.ID, to key) bool {
	at, payload := m.remove(id)
	if at != nil {
		at.key = to
		m.insert(queued{*at, payload})
	}
	return at != nil
}

// remove takes a timer out of the queue. It returns nil if that does not hold it.
func (m *Manager) remove(id timers.ID) (at *place, payload string) {
	if at = m.index.find(id); at == nil {
		return nil, ""
	}
	timer, pending := m.queue.Delete(queued{place: *at})
	if !pending {
		return nil, ""
	}
	m.refreshDue()
	return at, timer.payload
}

// forget follows each timer that has fired or been cancelled.
func (m *Manager) forget() {
	if m.index.left() {
		first, pending := m.queue.Min()
		m.index.sweep(first.key, pending)
	}
}

func (m *Manager) refreshDue() {
	first, ok := m.queue.Min()
	m.due = ok && !first.held && first.reachedBy(m.now)
}
