package machine

import (
	"time"

	"github.com/lockstep/lockstep/service"
)

// entryOverhead is about the most that the log store adds to an entry, in padding.
const entryOverhead = 4096

// Progress is what the node needs to know of a machine between entries.
type Progress struct {
	// Time is cluster time.
	Time time.Time
	// Position is that of the last callback.
	Position uint64
	// LogBytes is the size of all entries ever accepted.
	LogBytes uint64
	// MaxMessageSize is the limit in force.
	MaxMessageSize int64
	// NextTimer is the time from which an entry would fire a timer, if HasTimer.
	NextTimer time.Time
	HasTimer  bool
	// Draining means that due timers, or requests behind them, wait for another entry.
	Draining bool
}

// Progress returns the machine's progress.
func (m *Machine) Progress() Progress {
	next, hasTimer := m.timers.Next()
	return Progress{
		Time:           m.now,
		Position:       m.position,
		LogBytes:       m.logBytes,
		MaxMessageSize: m.limits.MaxMessageSize,
		NextTimer:      next,
		HasTimer:       hasTimer,
		Draining:       m.timers.Due() || len(m.parked) > 0,
	}
}

// TimerDueAt reports whether an entry stamped now would fire a timer.
func (p Progress) TimerDueAt(now time.Time) bool {
	return p.HasTimer && (!p.NextTimer.After(now) || !p.NextTimer.After(p.Time))
}

// TakeTouched calls notify for each session that has had news for its client
// since the last call.
func (m *Machine) TakeTouched(notify func(service.SessionID)) {
	for _, s := range m.touched {
		s.touched = false
		notify(s.id)
	}
	clear(m.touched)
	m.touched = m.touched[:0]
}

func (m *Machine) touch(s *Session) {
	if !s.touched {
		s.touched = true
		m.touched = append(m.touched, s)
	}
}
