package cluster

import (
	"fmt"
	"slices"
	"time"
)

const (
	healthInterval = time.Second
	// alarmPatience keeps what passes by itself, such as members starting one
	// after another, out of the log.
	alarmPatience = 2 * time.Second
)

// alarms says what is wrong now.
func (n *Node) alarms(m *member) []string {
	alarms := n.peers.Problems(m.clusterID)
	if alarm, raised := m.compactor.Alarm(); raised {
		alarms = append(alarms, alarm)
	}
	// With too few readings the clock is not trusted either, but is not to blame.
	if now, trusted := n.readClock(m); !trusted && n.peers.Contradict(m.clusterID, now, n.config.MaxClockSkew) {
		alarms = append(alarms, fmt.Sprintf("this member's clock is not within %v of a majority's, so it cannot lead: set the clocks", n.config.MaxClockSkew))
	}
	return alarms
}

// reportHealth logs alarms as they come and go, and each new leader, until the node stops.
func (n *Node) reportHealth(m *member) {
	ticker := time.NewTicker(healthInterval)
	defer ticker.Stop()
	age := map[string]time.Duration{}
	var followedTerm uint64
	for {
		select {
		case <-ticker.C:
		case <-n.life.Done():
			return
		}
		if leader, term := m.leader(); leader != 0 && leader != n.config.ID && term != followedTerm {
			followedTerm = term
			n.log.Info().Uint64("leader", leader).Uint64("term", term).Msg("following")
		}
		alarms := n.alarms(m)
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
}
