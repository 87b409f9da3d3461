package admin

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
)

// Group is an entry of the catalog, and what its replicas say of themselves.
type Group struct {
	manage.Group

	// ID tells it from an earlier group of the same name.
	ID uint64 `json:"id"`
	// Wanted are the members that it should be on.
	Wanted []uint64   `json:"wanted"`
	State  GroupState `json:"state"`
	// Reason is the cause of its state. For a group that moves, it is what the move waits for.
	Reason string `json:"reason,omitempty"`
	// Stuck means that it should move, and cannot until the Reason is mended.
	Stuck bool `json:"stuck,omitempty"`
	// Position and Version are those of the sound replica that is furthest on.
	Position uint64 `json:"position"`
	Version  uint32 `json:"serviceVersion"`
	// Lag is how many log entries its slowest running replica is behind that one.
	Lag uint64 `json:"lag"`
}

// GroupState is the worst that is true of a group.
type GroupState string

// The states, from worst to best.
const (
	// Lost means that a majority of its replicas is gone for good.
	Lost       GroupState = "lost"
	Leaderless GroupState = "no leader"
	Suspended  GroupState = "suspended"
	Moving     GroupState = "moving"
	// Degraded means that it works, though a replica is down, fenced or hung.
	Degraded GroupState = "degraded"
	OK       GroupState = "ok"
)

// Member is zero for one that is not listed.
func (c Cluster) Member(id uint64) Member {
	if i := slices.IndexFunc(c.Members, func(row Member) bool { return row.ID == id }); i >= 0 {
		return c.Members[i]
	}
	return Member{}
}

// Survey describes each group of a catalog, by the statuses in a cluster.
func Survey(groups *catalog.Catalog, roster *membership.Roster, cluster Cluster) (all []Group) {
	for i := range groups.Groups {
		all = append(all, survey{&groups.Groups[i], roster, cluster}.group())
	}
	return all
}

type survey struct {
	spec    *catalog.Group
	roster  *membership.Roster
	cluster Cluster
}

// replica is zero unless the seat's own replica runs and can be reached.
func (s survey) replica(seat catalog.Seat) *peers.GroupStatus {
	if status := s.cluster.Member(seat.Member).Status; status != nil && status.Group(s.spec.Name).Replica == seat.Replica {
		return status.Group(s.spec.Name)
	}
	return &peers.GroupStatus{}
}

// group believes only a leader that says so itself, as the others may remember one that has gone.
func (s survey) group() Group {
	var leader, term uint64
	furthest, least := &peers.GroupStatus{}, ^uint64(0)
	for _, seat := range s.spec.Seats {
		replica := s.replica(seat)
		if replica.Leader == seat.Member && replica.Term > term {
			leader, term = seat.Member, replica.Term
		}
		if !replica.Fenced && replica.Applied > furthest.Applied {
			furthest = replica
		}
		if replica.Running {
			least = min(least, replica.Applied)
		}
	}
	g := Group{
		Group: manage.GroupOf(s.spec, leader), ID: s.spec.ID, Wanted: s.spec.Wanted,
		Position: furthest.Position, Version: furthest.Version, Lag: furthest.Applied - min(least, furthest.Applied),
	}
	if g.Moving = g.Moving || s.stranded() != ""; g.Moving {
		g.Reason, g.Stuck = s.moveWaitsFor(furthest.Applied)
	}
	switch lost, fault := s.spec.Lost(s.roster.Has), s.voterFault(); {
	case lost != nil:
		g.State, g.Reason, g.Stuck = Lost, fmt.Sprintf("the members %v have lost their replicas", lost), g.Moving
	case leader == 0:
		g.State, g.Reason, g.Stuck = Leaderless, cmp.Or(fault, "an election is under way"), g.Moving && fault != ""
	case furthest.Suspended:
		g.State = Suspended
	case g.Moving:
		g.State = Moving
	case fault != "":
		g.State, g.Reason = Degraded, fault
	default:
		g.State = OK
	}
	return g
}

// hostFault says why a member can run no replica of the group now, or is empty.
func (s survey) hostFault(member uint64) string {
	status := s.cluster.Member(member).Status
	if status == nil {
		return fmt.Sprintf("member %d cannot be reached", member)
	}
	if _, known := status.Kinds[s.spec.Kind]; !known && s.spec.Kind != "" {
		return fmt.Sprintf("the binary of member %d has no kind %q", member, s.spec.Kind)
	}
	return ""
}

// voterFault names the first voter that cannot do its part, or is empty.
func (s survey) voterFault() string {
	for _, seat := range s.spec.Seats {
		switch replica := s.replica(seat); {
		case !seat.Voter:
		case !replica.Running:
			return cmp.Or(s.hostFault(seat.Member), fmt.Sprintf("the replica on member %d does not run", seat.Member))
		case replica.Unfit != "":
			return fmt.Sprintf("member %d cannot lead: %s", seat.Member, replica.Unfit)
		}
	}
	return ""
}

// stranded is set for a group that must leave a member, and has nowhere to go.
func (s survey) stranded() string {
	for _, member := range s.spec.Wanted {
		if listed, _ := s.roster.ByID(member); listed.Leaving {
			return fmt.Sprintf("member %d is leaving, and no other voter that is up and has the group's kind has taken it", member)
		}
	}
	return ""
}

func (s survey) moveWaitsFor(applied uint64) (progress string, stuck bool) {
	for _, member := range s.spec.Wanted {
		listed, _ := s.roster.ByID(member)
		switch seat, seated := s.spec.SeatOn(listed.Replica); {
		case seat.Stays():
		case s.hostFault(member) != "":
			return s.hostFault(member), true
		case s.cluster.Member(member).Status.Disk.Low:
			return fmt.Sprintf("the disk of member %d is nearly full", member), true
		case seated && !seat.Leaving:
			progress = fmt.Sprintf("member %d is catching up, %d entries behind", member, applied-min(applied, s.replica(seat).Applied))
		case progress == "":
			progress = fmt.Sprintf("member %d waits for its turn to copy it", member)
		}
	}
	if stranded := s.stranded(); stranded != "" {
		return stranded, true
	}
	return cmp.Or(progress, "its old replicas are leaving"), false
}
