package protocol

import (
	"time"

	"github.com/lockstep/lockstep/timers"
)

// State is where a transaction stands.
//
//	active -> committing -> committed
//	       -> aborting   -> aborted
//
// Any decided state becomes heuristic if a database is found to have done the opposite.
type State string

// The states.
const (
	Active     State = "active"
	Committing State = "committing"
	Committed  State = "committed"
	Aborting   State = "aborting"
	Aborted    State = "aborted"
	Heuristic  State = "heuristic"
)

// Decision is what must happen to a transaction, or what did happen to a part.
type Decision string

// The decisions. One that is made never changes.
const (
	Undecided Decision = ""
	Commit    Decision = "commit"
	Abort     Decision = "abort"
)

// Status is what a participant needs to know of its transaction.
type Status struct {
	XID      XID      `json:"xid"`
	State    State    `json:"state"`
	Decision Decision `json:"decision,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Branches int      `json:"branches"`
}

// Decided reports whether there is a decision.
func (s Status) Decided() bool { return s.Decision != Undecided }

// Finished reports whether every branch has ended, or one is known to have ended wrongly.
func (s Status) Finished() bool {
	return s.State == Committed || s.State == Aborted || s.State == Heuristic
}

// Transaction is all that the coordinator knows of one.
type Transaction struct {
	ID       GlobalID  `json:"id"`
	State    State     `json:"state"`
	Decision Decision  `json:"decision,omitempty"`
	Reason   string    `json:"reason,omitempty"` // for an abort
	Began    time.Time `json:"began"`
	Branches []Branch  `json:"branches"`
	// Timer is the timeout while it is active, and the end of its retention once nothing is left to do.
	Timer timers.ID `json:"timer,omitempty"`
}

// Branch is one participant's share of a transaction.
type Branch struct {
	Parent    int    `json:"parent"`
	Principal string `json:"principal,omitempty"`
	Awaited   bool   `json:"awaited,omitempty"`
	Voted     bool   `json:"voted"`
	Expect    int    `json:"expect,omitempty"`
	// Finished is the participant's own word. It ends others' waiting, but only
	// what recovery sees in the database lets the decision be forgotten.
	Finished bool   `json:"finished,omitempty"`
	Parts    []Part `json:"parts,omitempty"`
}

// Part is a branch's prepared work on one connection.
type Part struct {
	ID PartID `json:"id"`
	// Outcome is what recovery has seen the database do, durably.
	Outcome Decision `json:"outcome,omitempty"`
	// Cleared means that the part has an outcome and no marker row is left.
	Cleared bool `json:"cleared,omitempty"`
	// Stray means that no vote named it: recovery found it committed.
	Stray bool `json:"stray,omitempty"`
	// Problem is why recovery cannot finish it at present.
	Problem string `json:"problem,omitempty"`
}

// Duty is a part of a decided transaction that is not yet cleared.
type Duty = Part

// Report is what recovery has learnt of a part. Its empty fields say nothing.
type Report = Part
