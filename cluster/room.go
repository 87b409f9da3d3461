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

// lowOnRoom returns the other voters whose disks are nearly full.
func (g *group) lowOnRoom() (low []uint64) {
	for seat, report := range g.others() {
		if seat.Voter && report.reachable && report.diskLow {
			low = append(low, seat.ID)
		}
	}
	return low
}

// tooFewHaveRoom reports whether no leader could take messages, for want of a majority with room.
func (g *group) tooFewHaveRoom() bool {
	voters, self := g.voters()
	low := g.lowOnRoom()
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
	if low := g.lowOnRoom(); len(low) > 0 && !g.mostAreLive() {
		return fmt.Sprintf("the members %v have too little room on their disks", low)
	}
	return ""
}

// mostAreLive counts the voters that are leaving too, since Raft needs them. It goes
// by Raft's traffic, so one whose status is late still counts.
func (g *group) mostAreLive() bool {
	voters, _ := g.voters()
	live := 0
	for _, seat := range g.seats() {
		if seat.Voter && g.isLive(seat) {
			live++
		}
	}
	return live > voters/2
}
