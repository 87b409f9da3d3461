package coordinator

import (
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
)

// report records what recovery has seen in a database. A part's first outcome stands.
func (co *coordinator) report(c service.Cluster, from service.Caller, reports []protocol.Report) error {
	if !from.IsLeaderTask() {
		return service.Errorf(protocol.CodeForbidden, "only the coordinator's own recovery may report")
	}
	for _, report := range reports {
		t, part := co.subject(c, report)
		if part == nil || part.Cleared {
			continue
		}
		if report.Outcome == protocol.Abort && inherited(c, t.ID) {
			report.Outcome = verdict(t, part.ID) // the old cluster may have deleted the marker
		}
		if part.Outcome == protocol.Undecided {
			part.Outcome, part.Problem = report.Outcome, report.Problem
		}
		part.Cleared = report.Cleared && part.Outcome != protocol.Undecided
		co.settle(c, t)
	}
	return nil
}

// subject returns the part that a report is about, or nil if the report does not matter.
// A part that was committed with no vote is added, even to a forgotten transaction.
func (co *coordinator) subject(c service.Cluster, report protocol.Report) (*transaction, *protocol.Part) {
	xid, _, _, ok := report.ID.Split()
	if !ok {
		return nil, nil
	}
	t, found := co.transactions.Get(xid.Global())
	if found && t.Decision == protocol.Undecided {
		return nil, nil
	}
	if found {
		t = co.edit(t)
		if part := partOf(t, report.ID); part != nil {
			return t, part
		}
	}
	if report.Outcome != protocol.Commit {
		return nil, nil
	}
	if !found {
		t = &transaction{ID: xid.Global(), Decision: protocol.Abort, Reason: "no record of it was left", Began: c.Time()}
		co.transactions.Set(t.ID, t)
	}
	for len(t.Branches) <= xid.Branch() {
		t.Branches = append(t.Branches, protocol.Branch{})
	}
	b := &t.Branches[xid.Branch()]
	b.Parts = append(b.Parts, protocol.Part{ID: report.ID, Stray: true})
	return t, &b.Parts[len(b.Parts)-1]
}

func partOf(t *transaction, id protocol.PartID) *protocol.Part {
	for _, b := range t.Branches {
		for i := range b.Parts {
			if b.Parts[i].ID == id {
				return &b.Parts[i]
			}
		}
	}
	return nil
}
