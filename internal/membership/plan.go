package membership

// Sight is what the leader sees of a member.
type Sight struct {
	// Address is where it answers, or empty if it does not.
	Address     string
	Incarnation string
	// Empty means that it belongs to no cluster yet.
	Empty bool
	// Stalled means that it answers, but cannot store the log.
	Stalled bool
	// Hosting means that it has replicas of other groups, which must move before it can leave.
	Hosting bool
}

// Up reports whether the member's own replica is at work.
func (s Sight) Up(m Member) bool {
	return s.Address != "" && !s.Empty && !s.Stalled && s.Incarnation == m.Incarnation
}

// Step is one thing for the leader to do. Exactly one field is set.
type Step struct {
	// Roster is to be committed.
	Roster *Roster
	// These are replicas to add to Raft as non-voters, to promote once they have
	// caught up, and to remove.
	Add, Promote, Remove uint64
}

// Plan returns the steps that would each bring Raft, the roster and the members'
// directories closer together. The leader takes the first that works, and plans
// again. Nothing else is remembered, so the next leader simply carries on.
//
// votes says for each replica in Raft whether it votes, and see looks at a member.
func (r *Roster) Plan(votes map[uint64]bool, see func(Member) Sight) (steps []Step) {
	for replica := range votes {
		if _, listed := r.ByReplica(replica); !listed { // its directory is gone
			steps = append(steps, Step{Remove: replica})
		}
	}
	for _, m := range r.Members {
		if step := r.planFor(m, votes, see); step != (Step{}) {
			steps = append(steps, step)
		}
	}
	return steps
}

func (r *Roster) planFor(m Member, votes map[uint64]bool, see func(Member) Sight) Step {
	sight := see(m)
	voter, inRaft := votes[m.Replica]
	switch {
	case m.Leaving && sight.Hosting:
		return Step{}
	case m.Leaving && !inRaft:
		return Step{Roster: r.without(m.ID)}
	case m.Leaving:
		if voter && !r.canSpare(m, votes, see) {
			return Step{}
		}
		return Step{Remove: m.Replica}
	case sight.Empty && sight.Address == m.Address && sight.Incarnation != m.Incarnation:
		m.Replica, m.Incarnation, m.Voter = r.LastReplica+1, sight.Incarnation, false
		return Step{Roster: r.with(m)}
	case m.Replica != 0 && !inRaft:
		return Step{Add: m.Replica}
	case voter != m.Voter:
		m.Voter = voter
		return Step{Roster: r.with(m)}
	case !sight.Up(m):
		return Step{}
	case sight.Address != m.Address && sight.Address != m.Former:
		m.Address = sight.Address
		return Step{Roster: r.with(m)}
	case !voter && !m.Standby:
		return Step{Promote: m.Replica}
	case m.Replaces != 0:
		return Step{Roster: r.finishReplacing(m)}
	default:
		return Step{}
	}
}

// canSpare reports whether a majority is up without a voter, both of those that
// Raft has now, which may include some whose directories are gone, and of those that stay.
func (r *Roster) canSpare(leaver Member, votes map[uint64]bool, see func(Member) Sight) bool {
	up := func(m Member) bool { return see(m).Up(m) }
	others, live := 0, 0
	for replica, voter := range votes {
		if m, listed := r.ByReplica(replica); voter && replica != leaver.Replica {
			if others++; listed && up(m) {
				live++
			}
		}
	}
	staying, liveStaying := r.staying(up)
	return live > others/2 && liveStaying > staying/2
}

func (r *Roster) finishReplacing(m Member) *Roster {
	old, listed := r.ByID(m.Replaces)
	if m.Replaces, old.Leaving = 0, true; !listed {
		return r.with(m)
	}
	return r.with(m, old)
}
