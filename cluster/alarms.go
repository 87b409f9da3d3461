package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/rpc"
)

const (
	healthInterval = time.Second
	// alarmPatience keeps what passes by itself, such as members starting one
	// after another, out of the log.
	alarmPatience = 2 * time.Second
)

// alarms says what is wrong now. Each keeps its words while it lasts.
func (n *Node) alarms(m *member) []string {
	alarms := n.peers.Problems()
	raise := func(format string, args ...any) { alarms = append(alarms, fmt.Sprintf(format, args...)) }
	for _, g := range m.serving() {
		for _, alarm := range g.alarms() {
			raise("%s%s", g.prefix(), alarm)
		}
	}
	for _, spec := range n.unstarted(m) {
		if err := (*n.unfitGroups.Load())[spec.ID]; err != nil {
			raise("group %s: %v", spec.Name, err)
		}
	}
	for _, spec := range n.catalog.Load().Groups {
		if lost := spec.Lost(n.roster().Has); lost != nil {
			raise("group %s: the members %v have lost their replicas, and too few are left to go on: restore a backup, or drop the group", spec.Name, lost)
		} else if needed := spec.Lost(n.mayServe(n.roster())); needed != nil {
			raise("group %s: it cannot move off the members %v, which are leaving, while they are down: start them on their own directories, or drop the group", spec.Name, needed)
		}
	}
	if problem := n.credentials.Problem(); problem != nil {
		raise("%v", problem)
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

func (g *group) alarms() []string {
	alarms := g.divergenceAlarms()
	if alarm, raised := g.compactor.Alarm(); raised {
		alarms = append(alarms, alarm)
	}
	if hang := g.replica.Hang(); hang != nil {
		alarms = append(alarms, hang.Error())
	}
	if at := g.taskFailedAt.Load(); at != nil && time.Since(*at) < taskCalm && g.ingress.Leading() {
		alarms = append(alarms, "a leader task keeps failing: this member's log has the cause")
	}
	progress := g.replica.Progress()
	if progress.LeftOut > g.clearedPanics.Load() {
		alarms = append(alarms, "the service has panicked, or had a callback skipped: the log has the details"+g.untilCleared())
	}
	if progress.Suspended && g.isDefault() {
		alarms = append(alarms, g.title()+" is suspended: run "+g.command("resume"))
	} else if progress.Suspended {
		alarms = append(alarms, "it is suspended: run "+g.command("resume"))
	}
	return alarms
}

func (g *group) divergenceAlarms() (alarms []string) {
	if incident := g.guard.Incident(); incident != nil {
		alarms = append(alarms, incident.Describe(g.node.config.ID)+g.untilCleared())
	}
	for seat, report := range g.others() {
		if report.Incident != nil {
			alarms = append(alarms, report.Incident.Describe(seat.ID)+g.untilCleared())
		}
	}
	if g.disputing() {
		alarms = append(alarms, "this member's outputs differ from the leader's, and neither has been fenced yet")
	}
	if g.replica.Fenced() && g.soundVoter() == 0 {
		alarms = append(alarms, "only fenced members can be reached: start a sound one, or pick one with "+g.command("reference ID"))
	}
	return alarms
}

func (g *group) untilCleared() string { return "; fix it, and run " + g.command("clear-alarms") }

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
		if leader, term := m.main.leader(); leader != 0 && leader != n.config.ID && term != followedTerm {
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

func (n *Node) clearAlarms(g *group) (rpc.None, error) {
	g.clearedPanics.Store(g.replica.Progress().LeftOut)
	return rpc.None{}, g.guard.Clear()
}
