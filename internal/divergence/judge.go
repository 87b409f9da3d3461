// Package divergence decides whose outputs are right when replicas differ, and
// fences and heals those that are wrong.
//
// Each entry carries the leader's hash of its outputs so far, and each replica
// compares that with its own. One that differs has a dispute, which it shows in its
// status. Members that made the same outputs have the same dispute, so each can
// count for itself: a majority with one dispute outvotes the leader, and short of
// that the leader is right, since clients have seen its answers.
package divergence

import "github.com/lockstep/lockstep/internal/machine"

// Witness is what a member says of its outputs.
type Witness struct {
	Voter bool
	// Fenced means that it applies nothing, so it will have no more to say.
	Fenced bool
	Audit  machine.Audit
}

// Verdict is what a member must conclude about itself.
type Verdict int

// The verdicts.
const (
	// Sound means that nothing speaks against it.
	Sound Verdict = iota
	// Upheld means that it differs from the leader, and a majority is with it.
	Upheld
	// Undecided means that members which are not known to have got that far could make it Upheld.
	Undecided
	// Diverged means that it must be fenced.
	Diverged
)

// Judge returns a member's verdict, and the dispute on which that rests.
// voters is their number in the cluster; some may be missing from others.
func Judge(self Witness, others []Witness, voters int) (Verdict, machine.Dispute) {
	all, majority := append([]Witness{self}, others...), voters/2+1
	sides := map[machine.Dispute]int{}
	for _, w := range all {
		if w.Voter && w.Audit.Dispute.Entry > 0 {
			sides[side(w.Audit.Dispute)]++
		}
	}
	own := self.Audit
	if !own.Disputing {
		// It has matched a hash that a majority did not, and has not been rebuilt since.
		for _, w := range others {
			if d := w.Audit.Dispute; sides[side(d)] >= majority && d.Entry > max(own.Since, own.Dispute.Entry) && d.Entry <= own.Checked {
				return Diverged, d
			}
		}
		return Sound, machine.Dispute{}
	}
	allies, unheard := sides[side(own.Dispute)], voters
	for _, w := range all {
		if w.Voter && (w.Fenced || w.Audit.Checked >= own.Dispute.Entry) {
			unheard--
		}
	}
	switch {
	case allies >= majority:
		return Upheld, own.Dispute
	case allies+unheard >= majority:
		return Undecided, own.Dispute
	default:
		return Diverged, own.Dispute
	}
}

// side leaves out the span, whose start depends on where a member's snapshot was.
func side(d machine.Dispute) machine.Dispute { return machine.Dispute{Entry: d.Entry, Hash: d.Hash} }
