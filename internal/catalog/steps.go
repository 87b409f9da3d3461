package catalog

import "slices"

// Step is one thing for a group's leader to do. Exactly one field is set.
type Step struct {
	// These are replicas to add to Raft as non-voters, to promote once they have
	// caught up, and to remove.
	Add, Promote, Remove uint64
	// Record is for the catalog.
	Record *Fact
}

// Steps returns those that would each bring a group's Raft membership and its seats closer
// together. votes says for each replica in Raft whether it votes, and removed has those that are out.
func (g *Group) Steps(votes map[uint64]bool, removed map[uint64]struct{}, up func(Seat) bool) (steps []Step) {
	for _, seat := range g.Seats {
		voter, inRaft := votes[seat.Replica]
		switch _, out := removed[seat.Replica]; {
		case out || voter && !seat.Voter:
			steps = append(steps, Step{Record: &Fact{Group: g.Name, Replica: seat.Replica, Removed: out}})
		case seat.Leaving && voter && up(seat) && slices.ContainsFunc(g.Seats, func(s Seat) bool { return s.Leaving && votes[s.Replica] && !up(s) }):
			// One that is down goes first, so that this one's vote is not missed meanwhile.
		case seat.Leaving && (!voter || g.canSpare(seat, votes, up)): // one that Raft never had is barred too
			steps = append(steps, Step{Remove: seat.Replica})
		case seat.Leaving:
		case !inRaft:
			steps = append(steps, Step{Add: seat.Replica})
		case !voter && up(seat):
			steps = append(steps, Step{Promote: seat.Replica})
		}
	}
	return steps
}

// canSpare reports whether a majority is up without a voter, both of those that Raft has and of those that stay.
func (g *Group) canSpare(leaver Seat, votes map[uint64]bool, up func(Seat) bool) bool {
	var others, live, staying, liveStaying int
	for replica, voter := range votes {
		if voter && replica != leaver.Replica {
			others++
		}
	}
	for _, seat := range g.Seats {
		if !votes[seat.Replica] || seat.Replica == leaver.Replica {
			continue
		}
		if up(seat) {
			live++
		}
		if !seat.Leaving {
			if staying++; up(seat) {
				liveStaying++
			}
		}
	}
	return live > others/2 && liveStaying > staying/2
}
