package machine

import (
	"cmp"
	"errors"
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
		return order > 0 || m.beginsCluster(entry.Marker)
	}
	return m.Started() && order == 0 && entry.Sequence == m.sequence+1
}

// ErrNoOrigin means that the log continues a backup, which the machine has not loaded.
var ErrNoOrigin = errors.New("the log continues from a restored backup, which is not here")

// beginsCluster reports whether a marker is the first of a cluster restored from this state.
func (m *Machine) beginsCluster(marker *fb.MarkerT) bool {
	return marker.Restored && marker.ClusterId != m.clusterID
}

func (m *Machine) checkRunnable(entry *fb.EntryT) error {
	for _, command := range entry.Commands {
		if command.UpgradeTo > m.version {
			if err := m.service.checkVersion(command.UpgradeTo); err != nil {
				return err
			}
		}
	}
	if entry.Marker == nil {
		return nil
	}
	return m.checkMarker(entry.Marker)
}

func (m *Machine) checkMarker(marker *fb.MarkerT) error {
	if marker.Rules != Rules {
		return fmt.Errorf("the log follows version %d of Lockstep's rules and this binary has version %d: use a newer binary", marker.Rules, Rules)
	}
	if err := limitsFromWire(marker.Limits).Check(); err != nil {
		return fmt.Errorf("the log sets an impossible limit: %w", err)
	}
	switch {
	case m.Started():
		return nil
	case marker.Restored:
		return ErrNoOrigin
	default:
		return m.service.checkVersion(marker.ServiceVersion)
	}
}

func (m *Machine) openEpoch(entry *fb.EntryT) {
	marker, first, newLeader := entry.Marker, !m.Started(), entry.Term != m.epoch.Term
	if !first {
		// Timers that came due with no leader wait for OnNewLeader, which may want to extend them.
		defer func(budget int) { m.timerBudget = budget }(m.timerBudget)
		m.timerBudget = 0
	}
	m.epoch = Epoch{Term: entry.Term, Counter: entry.Counter}
	m.setLimits(limitsFromWire(marker.Limits))
	if first {
		m.clusterID, m.version = marker.ClusterId, marker.ServiceVersion
		m.generator.Seed(marker.Seed, ^marker.Seed)
		m.run(Step{Name: "OnStart"}, func() { m.service.starter.OnStart(m.cluster) })
	} else if m.beginsCluster(marker) {
		m.clusterID, m.roster, m.catalog, m.suspended, newLeader = marker.ClusterId, "", "", false, true
		for s := range m.AllSessions() {
			s.Close(service.ClosedByRestore)
		}
	}
	m.settle()
	if newLeader {
		for s := range m.AllSessions() {
			if s.LeaderTask {
				s.Close(service.ClosedByNewLeader)
			}
		}
		m.settle()
		m.run(Step{Name: "OnNewLeader"}, func() { m.service.leaderObserver.OnNewLeader(m.cluster, entry.Term) })
	}
}

func (m *Machine) setLimits(limits Limits) {
	m.limits = limits
	m.events.MaxLag = limits.MaxStreamLag
}
