package cluster

import (
	"iter"
	"math"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
)

// placement is the catalog's entry for the group now. It is nil for the default group, and one that is dropped.
func (g *group) placement() *catalog.Group {
	if spec := g.node.catalog.Load().Find(g.spec.Name); spec != nil && spec.ID == g.spec.ID {
		return spec
	}
	return nil
}

// seats lists a group's replicas as the roster does the default group's.
func seats(spec *catalog.Group) []membership.Member {
	all := make([]membership.Member, 0, len(spec.Seats))
	for _, seat := range spec.Seats {
		all = append(all, asMember(seat))
	}
	return all
}

func asMember(seat catalog.Seat) membership.Member {
	return membership.Member{ID: seat.Member, Replica: seat.Replica, Voter: seat.Voter, Leaving: seat.Leaving}
}

// seats is read-only.
func (g *group) seats() []membership.Member {
	if g.isDefault() {
		return g.node.roster().Members
	} else if spec := g.placement(); spec != nil {
		return seats(spec)
	}
	return nil
}

// seatOf is zero for a replica that has none.
func (g *group) seatOf(replicaID uint64) membership.Member {
	if g.isDefault() {
		listed, _ := g.node.roster().ByReplica(replicaID)
		return listed
	} else if spec := g.placement(); spec != nil {
		if seat, _ := spec.SeatOn(catalog.Host(replicaID)); seat.Replica == replicaID {
			return asMember(seat)
		}
	}
	return membership.Member{}
}

func (g *group) seated() bool { return g.isDefault() || g.seatOf(g.replicaID).ID != 0 }

// lost reports whether a majority of its replicas is gone for good.
func (g *group) lost() bool {
	spec := g.placement()
	return spec != nil && spec.Lost(g.node.roster().Has) != nil
}

// voters is their number in the group, and whether this member is one.
func (g *group) voters() (count int, self bool) {
	for _, seat := range g.seats() {
		if seat.Voter {
			count, self = count+1, self || seat.Replica == g.replicaID
		}
	}
	return count, self
}

// report is what another member last said of its replica of a group.
type report struct {
	*peers.GroupStatus

	reachable, diskLow bool
}

// reportOf fails unless the seat's own replica has given one.
func (n *Node) reportOf(name string, seat membership.Member) (report, bool) {
	whole := n.peers.Report(seat.ID)
	status := whole.Group(name)
	known := status.Running && status.Replica == seat.Replica && whole.ClusterID == n.peers.ClusterID()
	return report{status, whole.Reachable, whole.Disk.Low}, known
}

// others yields each other replica that has given a report, with the last one.
func (g *group) others() iter.Seq2[membership.Member, report] {
	return func(yield func(membership.Member, report) bool) {
		for _, seat := range g.seats() {
			if report, known := g.node.reportOf(g.spec.Name, seat); known && !yield(seat, report) {
				return
			}
		}
	}
}

// leastApplied is the index that every other replica is known to have applied.
func (g *group) leastApplied() uint64 {
	least := uint64(math.MaxUint64)
	for _, seat := range g.seats() {
		if report, known := g.node.reportOf(g.spec.Name, seat); known {
			least = min(least, report.Applied)
		} else if seat.Replica != 0 && seat.Replica != g.replicaID {
			return 0
		}
	}
	return least
}

// leader returns the member that this one believes to lead, or 0, and the term.
func (g *group) leader() (memberID, term uint64) {
	replicaID, term := g.raft.Leader()
	listed, _ := g.node.roster().ByReplica(catalog.Host(replicaID))
	// A non-voter has no election timeout, so Raft never tells it that its leader has gone.
	if !g.seatOf(g.replicaID).Voter && replicaID != g.replicaID {
		whole := g.node.peers.Report(listed.ID)
		if report := whole.Group(g.spec.Name); !whole.Reachable || report.Term >= term && report.Leader != listed.ID {
			return 0, term
		}
	}
	return listed.ID, term
}

// leaderOf is leader for any group, by the others' word if it has no replica here.
func (n *Node) leaderOf(m *member, spec *catalog.Group) (leader uint64) {
	if g := m.group(spec.ID); g != nil && g.seatOf(g.replicaID).Voter {
		if leader, _ = g.leader(); leader != 0 {
			return leader
		}
	}
	var latest uint64
	for _, seat := range seats(spec) {
		if report, known := n.reportOf(spec.Name, seat); known && report.reachable && report.Leader == seat.ID && report.Term > latest {
			leader, latest = seat.ID, report.Term
		}
	}
	return leader
}
