package machine

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/service"
)

// Rules is the version of the rules by which this machine turns entries into
// state. A change that would replay an old log differently must raise it.
const Rules = 1

// Epoch is one run of one sequencer.
//
// Around a leader change Raft forwards, drops and reorders proposals, so the
// log can hold entries of a deposed leader, and gaps. An epoch therefore opens
// with a marker, which counts only if it is greater than the last, and any other
// entry counts only if it is that epoch's next. What the machine accepts is
// always a prefix of what a sequencer proposed.
type Epoch struct {
	// Term is the Raft term in which the sequencer's node led.
	Term uint64
	// Counter rises each time the sequencer starts over within a term.
	Counter uint64
}

func (m *Machine) follows(entry *fb.EntryT) bool {
	order := cmp.Or(cmp.Compare(entry.Term, m.epoch.Term), cmp.Compare(entry.Counter, m.epoch.Counter))
	if entry.Marker != nil {
		return order > 0
	}
	return m.Started() && order == 0 && entry.Sequence == m.sequence+1
}

func (m *Machine) checkMarker(marker *fb.MarkerT) error {
	if marker.Rules != Rules {
		return fmt.Errorf("the log follows version %d of Lockstep's rules and this binary has version %d: use a newer binary", marker.Rules, Rules)
	}
	if err := limitsFromWire(marker.Limits).Check(); err != nil {
		return fmt.Errorf("the log sets an impossible limit: %w", err)
	}
	return m.service.checkVersion(max(m.version, marker.ServiceVersion))
}

func (m *Machine) openEpoch(entry *fb.EntryT) {
	marker, first, newLeader := entry.Marker, !m.Started(), entry.Term != m.epoch.Term
	m.epoch = Epoch{Term: entry.Term, Counter: entry.Counter}
	m.setLimits(limitsFromWire(marker.Limits))
	if first {
		m.clusterID, m.version = marker.ClusterId, marker.ServiceVersion
		m.generator.Seed(marker.Seed, ^marker.Seed)
		m.run("OnStart", func() { m.service.starter.OnStart(m.cluster) })
	}
	m.settle()
	if from := m.version; marker.ServiceVersion > from {
		m.version = marker.ServiceVersion
		m.run("OnUpgrade", func() { m.service.upgrader.OnUpgrade(m.cluster, from, m.version) })
		m.settle()
	}
	if newLeader {
		for s := range m.AllSessions() {
			if s.LeaderTask {
				s.Close(service.ClosedByNewLeader)
			}
		}
		m.settle()
		m.run("OnNewLeader", func() { m.service.leaderObserver.OnNewLeader(m.cluster, entry.Term) })
	}
}

func (m *Machine) setLimits(limits Limits) {
	m.limits = limits
	m.events.MaxLag = limits.MaxStreamLag
}
