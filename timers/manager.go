package timers

import (
	"time"

	"github.com/tidwall/btree"
)

// Manager holds pending timers. It reads no clock and is not safe for
// concurrent use.
//
// Time passes in rounds, each begun by [Manager.Advance]. A timer that a timer
// callback schedules as already due is held for the next round, so that one
// which keeps rescheduling itself cannot stop a round from ending.
type Manager struct {
	// Both trees hold every timer. IDs rise and so do most deadlines, which keeps
	// the work at the trees' ends, and in the cache, however many timers there are.
	queue  *btree.BTreeG[queued]
	timers *btree.Map[ID, pending]

	lastID    ID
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

// queued has no pointer, so the collector skips the queue.
type queued struct {
	key
	id ID
}

type pending struct {
	key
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

func firesBefore(a, b queued) bool {
	switch {
	case a.held != b.held:
		return b.held
	case a.seconds != b.seconds:
		return a.seconds < b.seconds
	case a.nanos != b.nanos:
		return a.nanos < b.nanos
	default:
		return a.order < b.order
	}
}

// NewManager returns a manager with no timers.
func NewManager() *Manager {
	return &Manager{
		queue:  btree.NewBTreeGOptions(firesBefore, btree.Options{NoLocks: true}),
		timers: new(btree.Map[ID, pending]),
	}
}

func (*Manager) sealed() {}

// Schedule implements [Scheduler].
func (m *Manager) Schedule(deadline time.Time, payload []byte) ID {
	m.lastID++
	m.insert(m.lastID, pending{m.nextKey(deadline), string(payload)})
	return m.lastID
}

// Reschedule implements [Scheduler].
func (m *Manager) Reschedule(id ID, deadline time.Time) bool {
	timer, found := m.remove(id)
	if found {
		timer.key = m.nextKey(deadline)
		m.insert(id, timer)
	}
	return found
}

// Cancel implements [Scheduler].
func (m *Manager) Cancel(id ID) bool {
	_, found := m.remove(id)
	return found
}

// Len is the number of pending timers.
func (m *Manager) Len() int { return m.timers.Len() }

// Advance begins a round at now, and releases the timers held in the last one.
func (m *Manager) Advance(now time.Time) {
	m.now = now
	for last, ok := m.queue.Max(); ok && last.held; last, ok = m.queue.Max() {
		timer, _ := m.remove(last.id)
		timer.held = false
		m.insert(last.id, timer)
	}
	m.refreshDue()
}

// Due reports whether a timer is waiting to fire in this round.
func (m *Manager) Due() bool { return m.due }

// Fire removes the next due timer, if there is one, and passes it to callback.
func (m *Manager) Fire(callback func(Timer)) {
	if !m.due {
		return
	}
	first, _ := m.queue.PopMin()
	timer, _ := m.timers.Delete(first.id)
	m.refreshDue()

	m.firing = true
	defer func() { m.firing = false }()
	callback(Timer{ID: first.id, Deadline: first.deadline(), Payload: []byte(timer.payload)})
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

func (m *Manager) insert(id ID, timer pending) {
	m.queue.Load(queued{timer.key, id})
	m.timers.Load(id, timer)
	m.due = m.due || !timer.held && timer.reachedBy(m.now)
}

func (m *Manager) remove(id ID) (pending, bool) {
	timer, found := m.timers.Delete(id)
	if found {
		m.queue.Delete(queued{key: timer.key})
		m.refreshDue()
	}
	return timer, found
}

func (m *Manager) refreshDue() {
	first, ok := m.queue.Min()
	m.due = ok && !first.held && first.reachedBy(m.now)
}
