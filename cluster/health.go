package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lockstep/lockstep/internal/peers"
)

const (
	untilCleared = "; fix it, and run 'lockstep clear-alarms'"

	healthInterval = time.Second
	// alarmPatience keeps what passes by itself, such as members starting one
	// after another, out of the log.
	alarmPatience = 2 * time.Second
)

// alarms says what is wrong now. Each keeps its words while it lasts.
func (n *Node) alarms(m *member) []string {
	alarms := append(n.peers.Problems(), n.divergenceAlarms(m)...)
	raise := func(format string, args ...any) { alarms = append(alarms, fmt.Sprintf(format, args...)) }
	if alarm, raised := m.compactor.Alarm(); raised {
		raise("%s", alarm)
	}
	if hang := m.replica.Hang(); hang != nil {
		raise("%v", hang)
	}
	if problem := n.credentials.Problem(); problem != nil {
		raise("%v", problem)
	}
	progress := m.replica.Progress()
	if progress.LeftOut > m.clearedPanics.Load() {
		raise("the service has panicked, or had a callback skipped: the log has the details%s", untilCleared)
	}
	if progress.Suspended {
		raise("the cluster is suspended: run 'lockstep resume'")
	}
	if n.disk.State().Low {
		raise("the disk is nearly full: free some space")
	}
	// With too few readings the clock is not trusted either, but is not to blame.
	if now, trusted := n.readClock(); !trusted && n.peers.Contradict(now, n.config.MaxClockSkew) {
		raise("this member's clock is not within %v of a majority's, so it cannot lead: set the clocks", n.config.MaxClockSkew)
	}
	return alarms
}

func (n *Node) divergenceAlarms(m *member) (alarms []string) {
	if incident := m.guard.Incident(); incident != nil {
		alarms = append(alarms, incident.Describe(n.config.ID)+untilCleared)
	}
	for listed, report := range n.peers.All() {
		if report.Incident != nil {
			alarms = append(alarms, report.Incident.Describe(listed.ID)+untilCleared)
		}
	}
	if n.introduction().Disputing {
		alarms = append(alarms, "this member's outputs differ from the leader's, and neither has been fenced yet")
	}
	if m.replica.Fenced() && n.soundVoter(m) == 0 {
		alarms = append(alarms, "only fenced members can be reached: start a sound one, or pick one with 'lockstep reference ID'")
	}
	return alarms
}

// soundVoter returns another voter that is running and not fenced, or 0. One that
// may need a snapshot which this member cannot send does not count.
func (n *Node) soundVoter(m *member) uint64 {
	for listed, report := range n.peers.All() {
		stranded := report.Position < m.replica.Progress().Snapshot.Position && !m.guard.MaySendSnapshot()
		if listed.Voter && isRunning(report) && !report.Fenced && !stranded {
			return listed.ID
		}
	}
	return 0
}

// reportHealth logs alarms as they come and go, and each new leader and roster, until the node stops.
func (n *Node) reportHealth(m *member) {
	ticker := time.NewTicker(healthInterval)
	defer ticker.Stop()
	age := map[string]time.Duration{}
	followedTerm, rosterVersion := uint64(0), n.candidate().Roster.Version
	for {
		select {
		case <-ticker.C:
		case <-n.life.Done():
			return
		}
		if leader, term := n.leader(m); leader != 0 && leader != n.config.ID && term != followedTerm {
			followedTerm = term
			n.log.Info().Uint64("leader", leader).Uint64("term", term).Msg("following")
		}
		if roster := n.candidate().Roster; roster.Version != rosterVersion {
			rosterVersion = roster.Version
			n.log.Info().Msgf("the members are now: %v", roster)
		}
		n.logAlarms(n.alarms(m), age)
	}
}

func (n *Node) logAlarms(alarms []string, age map[string]time.Duration) {
	for _, alarm := range alarms {
		if age[alarm] += healthInterval; age[alarm] == alarmPatience {
			n.log.Warn().Msg(alarm)
		}
	}
	for alarm := range age {
		if !slices.Contains(alarms, alarm) {
			if age[alarm] >= alarmPatience {
				n.log.Info().Msg("no longer so: " + alarm)
			}
			delete(age, alarm)
		}
	}
}

// watchDisk stops the log from growing before the disk is full, until the node stops.
func (n *Node) watchDisk(m *member) {
	for {
		state, next := n.disk.Look(m.replica.Progress().Snapshot.Size)
		m.host.Economize(state.Low)
		m.host.Refuse(state.Full)
		n.announce(m)
		select {
		case <-time.After(next):
		case <-n.life.Done():
			return
		}
	}
}

// tooFewHaveRoom reports whether no leader could take messages, for want of a majority with room.
func (n *Node) tooFewHaveRoom() bool {
	voters, self := n.peers.Voters()
	low := 0
	if self && n.disk.State().Low {
		low++
	}
	for listed, report := range n.peers.All() {
		if listed.Voter && report.Reachable && report.Disk.Low {
			low++
		}
	}
	return low > 0 && voters-low <= voters/2
}

// diskRefusal says why a leader takes no messages, or is empty.
func (n *Node) diskRefusal() string {
	if state := n.disk.State(); state.Low {
		return fmt.Sprintf("member %d needs %s free on its disk", n.config.ID, humanize.IBytes(uint64(state.Needed)))
	}
	var low []uint64
	for listed, report := range n.peers.All() {
		if listed.Voter && report.Reachable && report.Disk.Low {
			low = append(low, listed.ID)
		}
	}
	if len(low) > 0 && !n.peers.Majority(func(report *peers.Report) bool { return report.Reachable && !report.Disk.Low }) {
		return fmt.Sprintf("the members %v have too little room on their disks", low)
	}
	return ""
}
