package cluster

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// watchDisk stops the log from growing before the disk is full, until the node stops.
func (n *Node) watchDisk(m *member) {
	for {
		groups, largest := m.serving(), int64(0)
		for _, g := range groups {
			largest = max(largest, g.replica.Progress().Snapshot.Size)
		}
		before := n.disk.State()
		state, next := n.disk.Look(largest)
		m.host.Economize(state.Low)
		m.host.Refuse(state.Full)
		if state.Low != before.Low {
			for _, g := range groups {
				g.announce()
			}
		}
		select {
		case <-time.After(next):
		case <-n.life.Done():
			return
		}
	}
}

// room returns the other voters whose disks are nearly full, and how many others can be reached and have room.
func (g *group) room() (low []uint64, roomy int) {
	for seat, report := range g.others() {
		if seat.Voter && report.reachable && report.diskLow {
			low = append(low, seat.ID)
		} else if seat.Voter && report.reachable {
			roomy++
		}
	}
	return low, roomy
}

// tooFewHaveRoom reports whether no leader could take messages, for want of a majority with room.
func (g *group) tooFewHaveRoom() bool {
	voters, self := g.voters()
	low, _ := g.room()
	if self && g.node.disk.State().Low {
		low = append(low, g.node.config.ID)
	}
	return len(low) > 0 && voters-len(low) <= voters/2
}

// diskRefusal says why a leader takes no messages, or is empty.
func (g *group) diskRefusal() string {
	if state := g.node.disk.State(); state.Low {
		return fmt.Sprintf("member %d needs %s free on its disk", g.node.config.ID, humanize.IBytes(uint64(state.Needed)))
	}
	voters, self := g.voters()
	low, roomy := g.room()
	if self {
		roomy++
	}
	if len(low) > 0 && roomy <= voters/2 {
		return fmt.Sprintf("the members %v have too little room on their disks", low)
	}
	return ""
}
