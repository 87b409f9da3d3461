package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
)

func (co *coordinator) begin(c service.Cluster, from service.Caller, r protocol.Request) ([]byte, error) {
	if r.TimeoutMS < 0 || r.TimeoutMS > protocol.MaxTimeout.Milliseconds() {
		return nil, protocol.BadRequest("a timeout of %d ms is not between 1 ms and %v", r.TimeoutMS, protocol.MaxTimeout)
	}
	if co.transactions.Len() >= protocol.MaxTransactions {
		return nil, service.Errorf(protocol.CodeFull, "the coordinator holds %d transactions: is a database out of recovery's reach?", protocol.MaxTransactions)
	}
	t := &transaction{
		ID:       protocol.NewGlobalID(c.ClusterID(), c.NextID(), c.Rand().Uint32()),
		State:    protocol.Active,
		Began:    c.Time(),
		Branches: []protocol.Branch{{Principal: from.Principal()}},
	}
	timeout := cmp.Or(time.Duration(r.TimeoutMS)*time.Millisecond, protocol.DefaultTimeout)
	t.Timer = c.Timers().Schedule(c.Time().Add(timeout), []byte(t.ID))
	co.transactions.Set(t.ID, t)
	return statusOf(t, t.ID.Branch(0)), nil
}

func (co *coordinator) branch(v service.View, from service.Caller, r protocol.Request) ([]byte, error) {
	t, err := co.find(v, r.XID)
	switch {
	case err != nil:
		return nil, err
	case t.State != protocol.Active:
		return nil, service.Errorf(protocol.CodeWrongState, "it is too late to join %s, which is %s", t.ID, t.State)
	case len(t.Branches) >= protocol.MaxBranches:
		return nil, service.Errorf(protocol.CodeFull, "%s already has %d branches", t.ID, protocol.MaxBranches)
	}
	t = co.edit(t)
	t.Branches = append(t.Branches, protocol.Branch{Parent: r.XID.Branch(), Principal: from.Principal(), Awaited: r.Awaited})
	return statusOf(t, t.ID.Branch(len(t.Branches)-1)), nil
}

// vote may be repeated, but not changed. One that comes after an abort is recorded
// all the same, so that recovery checks on its parts.
func (co *coordinator) vote(c service.Cluster, from service.Caller, t *transaction, r protocol.Request) error {
	b, err := ownBranch(t, from, r.XID)
	if err != nil {
		return err
	}
	if r.Database != "" || r.Parts != nil { // ignoring them would commit without those parts
		return protocol.BadRequest(`a vote names its parts in "databases", a list`)
	}
	if len(r.Databases) > protocol.MaxParts || r.Expect < 0 || r.Expect >= protocol.MaxBranches {
		return protocol.BadRequest("a vote names at most %d databases, and expects 0 to %d branches", protocol.MaxParts, protocol.MaxBranches-1)
	}
	var parts []protocol.Part
	for i, database := range r.Databases {
		if err := protocol.CheckName(database); err != nil {
			return err
		}
		parts = append(parts, protocol.Part{ID: r.XID.Part(i, database)})
	}
	if b.Voted {
		sameID := func(a, b protocol.Part) bool { return a.ID == b.ID }
		if t.Decision != protocol.Abort && (b.Expect != r.Expect || !slices.EqualFunc(b.Parts, parts, sameID)) {
			return service.Errorf(protocol.CodeWrongState, "%s has already voted, with other databases or expectations", r.XID)
		}
		return nil
	}
	b.Voted, b.Expect = true, r.Expect
	for _, part := range parts {
		if partOf(t, part.ID) == nil {
			b.Parts = append(b.Parts, part)
		}
	}
	if t.Decision == protocol.Undecided && unanimous(t) {
		decide(c, t, protocol.Commit, "")
	}
	co.settle(c, t)
	return nil
}

// unanimous reports whether every branch has voted, and has the branches that it expects.
func unanimous(t *transaction) bool {
	var children [protocol.MaxBranches]int
	for _, b := range t.Branches[1:] {
		if !b.Awaited {
			children[b.Parent]++
		}
	}
	for i, b := range t.Branches {
		if !b.Voted || children[i] < b.Expect {
			return false
		}
	}
	return true
}

// abort is open to any caller, such as an operator, since it cannot break atomicity.
func (co *coordinator) abort(c service.Cluster, _ service.Caller, t *transaction, r protocol.Request) error {
	if t.Decision == protocol.Undecided {
		decide(c, t, protocol.Abort, fmt.Sprintf("branch %d: %.300s", r.XID.Branch(), cmp.Or(r.Reason, "rolled back")))
		co.settle(c, t)
	}
	return nil
}

func (co *coordinator) finish(c service.Cluster, from service.Caller, t *transaction, r protocol.Request) error {
	b, err := ownBranch(t, from, r.XID)
	if err != nil {
		return err
	}
	if t.Decision == protocol.Undecided {
		return service.Errorf(protocol.CodeWrongState, "%s cannot have finished, since there is no decision yet", r.XID)
	}
	b.Finished = true
	co.settle(c, t)
	return nil
}

func ownBranch(t *transaction, from service.Caller, xid protocol.XID) (*protocol.Branch, error) {
	b := &t.Branches[xid.Branch()]
	if b.Principal != from.Principal() {
		return nil, service.Errorf(protocol.CodeForbidden, "%s belongs to another principal", xid)
	}
	return b, nil
}
