package machine

import (
	"time"

	"github.com/lockstep/lockstep/service"
)

// entryOverhead is about the most that the log store adds to an entry, in padding.
const entryOverhead = 4096

// Progress is what the node needs to know of a machine between entries.
type Progress struct {
	Checkpoint
	Audit Audit

	// Time is cluster time.
	Time time.Time
	// LogBytes is the size of all entries ever accepted.
	LogBytes uint64
	// MaxMessageSize is the limit in force.
	MaxMessageSize int64
	// NextTimer is the time from which an entry would fire a timer, if HasTimer.
	NextTimer time.Time
	HasTimer  bool
	// Draining means that due timers, or requests behind them, wait for another entry.
	Draining bool

	ClusterID string
	Version   uint32
	// Sessions counts those that are open.
	Sessions, Timers int
	// Roster and Catalog are the last that commands set, or empty.
	Roster, Catalog string
	// Suspended means that time stands still, and that the leader must hold messages back.
	Suspended bool
	// VerifyAt is the last entry that asked this machine for a hash of its state.
	VerifyAt uint64
}

// Progress returns the machine's progress.
func (m *Machine) Progress() Progress {
	next, hasTimer := m.timers.Next()
	return Progress{
		Checkpoint:     m.checkpoint(),
		Audit:          m.audit.Audit,
		Time:           m.now,
		LogBytes:       m.logBytes,
		MaxMessageSize: m.limits.MaxMessageSize,
		NextTimer:      next,
		HasTimer:       hasTimer && !m.suspended,
		Draining:       m.timers.Due() || len(m.parked) > 0,
		ClusterID:      m.clusterID,
		Version:        m.version,
		Sessions:       m.sessions.Len() - m.closedSessions,
		Timers:         m.timers.Len(),
		Roster:         m.roster,
		Catalog:        m.catalog,
		Suspended:      m.suspended,
		VerifyAt:       m.verifyAt,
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
