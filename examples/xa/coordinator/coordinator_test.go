package coordinator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/xa/coordinator"
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

type fixture struct {
	*servicetest.Cluster

	t       *testing.T
	session *servicetest.Session
}

func setUp(t *testing.T, options ...servicetest.Option) fixture {
	c := servicetest.New(t, coordinator.New, options...)
	return fixture{c, t, c.OpenAs("ada")}
}

func (f fixture) send(r protocol.Request) protocol.Status {
	f.t.Helper()
	status, err := protocol.Decode[protocol.Status](f.session.Call(r.Encode()))
	if err != nil {
		f.t.Fatal(err)
	}
	return status
}

func (f fixture) begin() protocol.XID { return f.send(protocol.Request{Op: protocol.OpBegin}).XID }
func (f fixture) branch(parent protocol.XID) protocol.XID {
	return f.send(protocol.Request{Op: protocol.OpBranch, XID: parent}).XID
}

func (f fixture) vote(xid protocol.XID, databases ...string) {
	f.send(protocol.Request{Op: protocol.OpVote, XID: xid, Databases: databases})
}

func (f fixture) report(reports ...protocol.Report) {
	f.t.Helper()
	task := f.OpenLeaderTask()
	defer task.Close()
	if _, err := task.Call(protocol.Request{Op: protocol.OpReport, Reports: reports}.Encode()); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) refuses(r protocol.Request, code string) {
	f.t.Helper()
	if _, err := f.session.Call(r.Encode()); service.CodeOf(err) != code {
		f.t.Fatalf("%+v: got %v, want %s", r, err, code)
	}
}

const forgotten protocol.State = ""

func (f fixture) is(xid protocol.XID, want protocol.State) {
	f.t.Helper()
	if status, err := protocol.Decode[protocol.Status](f.Query(protocol.Request{Op: protocol.OpStatus, XID: xid}.Encode())); status.State != want {
		f.t.Fatalf("got %+v, %v; want %q", status, err, want)
	}
}

func query[T any](f fixture, r protocol.Request) []T {
	f.t.Helper()
	list, err := protocol.Decode[[]T](f.Query(r.Encode()))
	if err != nil {
		f.t.Fatal(err)
	}
	return list
}

func (f fixture) verdict(id protocol.PartID) protocol.Decision {
	return query[protocol.Decision](f, protocol.Request{Op: protocol.OpVerdicts, Parts: []protocol.PartID{id}})[0]
}

func TestACommitNeedsEveryVoteAndEveryExpectedBranch(t *testing.T) {
	f := setUp(t)
	root := f.begin()
	_, events, _ := f.session.Watch(string(root.Global()), nil)
	child := f.branch(root)
	f.vote(f.branch(child))
	f.vote(child, "a")
	f.send(protocol.Request{Op: protocol.OpVote, XID: root, Expect: 2})
	f.is(root, protocol.Active) // the grandchild is not the second
	last := f.branch(root)
	f.refuses(protocol.Request{Op: protocol.OpFinish, XID: last}, protocol.CodeWrongState)
	f.vote(last)
	f.is(root, protocol.Committing)
	f.refuses(protocol.Request{Op: protocol.OpBranch, XID: root}, protocol.CodeWrongState)
	f.send(protocol.Request{Op: protocol.OpAbort, XID: root})
	f.send(protocol.Request{Op: protocol.OpFinish, XID: child})
	f.is(root, protocol.Committed)
	if got := events.Take(); len(got) != 2 {
		t.Fatalf("%q", got)
	}
}

func TestACommitIsKeptUntilRecoveryHasClearedIt(t *testing.T) {
	f := setUp(t)
	xid := f.begin()
	part := xid.Part(0, "a")
	f.vote(xid, "a")
	f.send(protocol.Request{Op: protocol.OpFinish, XID: xid})
	for _, report := range []protocol.Report{{ID: part, Cleared: true}, {ID: part, Outcome: protocol.Commit}, {ID: part, Outcome: protocol.Abort}} {
		f.report(report)
		f.Advance(24 * time.Hour)
		f.is(xid, protocol.Committed)
	}
	if f.verdict(part) != protocol.Commit || f.verdict(xid.Part(1, "a")) != protocol.Abort {
		t.Fatal("only the part that the vote named may commit")
	}
	f.report(protocol.Report{ID: part, Cleared: true})
	f.Advance(protocol.Retention)
	f.is(xid, forgotten)
}

func TestAnUndecidedTransactionAbortsAndALateVoteIsCheckedOn(t *testing.T) {
	f := setUp(t)
	xid := f.begin()
	part := xid.Part(0, "a")
	f.Advance(protocol.DefaultTimeout - 1)
	if f.verdict(part) != protocol.Undecided {
		t.Fatal("it was decided early")
	}
	f.Advance(1)
	f.is(xid, protocol.Aborted)
	f.vote(xid, "a")
	f.Advance(2 * protocol.Retention)
	f.is(xid, protocol.Aborting)
	f.report(protocol.Report{ID: part, Outcome: protocol.Abort, Cleared: true})
	f.Advance(protocol.Retention)
	f.refuses(protocol.Request{Op: protocol.OpVote, XID: xid}, protocol.CodeUnknown)
	if f.verdict(part) != protocol.Abort {
		t.Fatal("abort is not presumed")
	}
}

func TestAHeuristicOutcomeStaysUntilAnOperatorForgetsIt(t *testing.T) {
	f := setUp(t)
	xid := f.begin()
	f.vote(xid, "a", "b")
	f.report(protocol.Report{ID: xid.Part(0, "a"), Outcome: protocol.Abort, Cleared: true})
	f.refuses(protocol.Request{Op: protocol.OpForget, XID: xid}, protocol.CodeWrongState) // b would then be rolled back
	f.report(protocol.Report{ID: xid.Part(1, "b"), Outcome: protocol.Commit, Cleared: true})
	f.Advance(24 * time.Hour)
	f.is(xid, protocol.Heuristic)
	f.send(protocol.Request{Op: protocol.OpForget, XID: xid})
	f.is(xid, forgotten)

	f.report(protocol.Report{ID: xid.Global().Branch(3).Part(0, "a"), Outcome: protocol.Commit})
	f.is(xid, protocol.Heuristic)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	f := setUp(t)
	xid := f.begin()
	for _, r := range []protocol.Request{
		{Op: "commit", XID: xid}, {Op: protocol.OpBegin, TimeoutMS: -1}, {Op: protocol.OpBegin, TimeoutMS: 1 << 62}, {Op: protocol.OpVote}, {Op: protocol.OpVote, XID: xid + "0"},
		{Op: protocol.OpVote, XID: xid, Databases: []string{"a'"}}, {Op: protocol.OpVote, XID: xid, Databases: make([]string, protocol.MaxParts+1)}, {Op: protocol.OpVote, XID: xid, Expect: -1},
	} {
		f.refuses(r, protocol.CodeBadRequest)
	}
	for _, msg := range []string{"", "[]", `{"op":"vote","xid":"` + string(xid) + `","database_names":["a"]}`, `{"op":"vote","xid":"` + string(xid) + `","database":"a"}`, `{"op":"begin"}{}`} {
		if _, err := f.session.Call([]byte(msg)); service.CodeOf(err) != protocol.CodeBadRequest {
			t.Fatal(msg, err)
		}
	}
	f.refuses(protocol.Request{Op: protocol.OpVote, XID: xid.Global().Branch(1)}, protocol.CodeUnknown)
	f.refuses(protocol.Request{Op: protocol.OpReport}, protocol.CodeForbidden)
	fixture{f.Cluster, t, f.OpenAs("bob")}.refuses(protocol.Request{Op: protocol.OpVote, XID: xid}, protocol.CodeForbidden)
	f.is(xid, protocol.Active)
	f.vote(xid, "a")
	f.vote(xid, "a")
	f.refuses(protocol.Request{Op: protocol.OpVote, XID: xid, Databases: []string{"b"}}, protocol.CodeWrongState)
}

func TestBranchesAreLimitedAndListsComeInPages(t *testing.T) {
	f := setUp(t, servicetest.Reruns(0))
	xid := f.begin()
	for range protocol.MaxBranches - 1 {
		xid = f.branch(xid)
	}
	f.refuses(protocol.Request{Op: protocol.OpBranch, XID: xid}, protocol.CodeFull)
	for range protocol.PageSize + 1 {
		f.vote(f.begin(), "a", "ab")
	}
	duties := query[protocol.Duty](f, protocol.Request{Op: protocol.OpPending, Database: "a"})
	list := query[protocol.Transaction](f, protocol.Request{Op: protocol.OpList})
	moreDuties := query[protocol.Duty](f, protocol.Request{Op: protocol.OpPending, Database: "a", After: string(duties[protocol.PageSize-1].ID)})
	more := query[protocol.Transaction](f, protocol.Request{Op: protocol.OpList, After: string(list[protocol.PageSize-1].ID)})
	if len(moreDuties) != 1 || len(more) != 2 {
		t.Fatal(moreDuties, more)
	}
}

func TestDecisionsNeverChangeAndAllIsForgottenInTheEnd(t *testing.T) {
	f := setUp(t, servicetest.Reruns(2))
	xids, voted, decisions := []protocol.XID{f.begin()}, map[protocol.XID]bool{}, map[protocol.GlobalID]protocol.Decision{}
	var failure error
	f.Run(servicetest.Workload{
		Act: func(r *rand.Rand, s *servicetest.Session) {
			op := []protocol.Op{protocol.OpBegin, protocol.OpBranch, protocol.OpVote, protocol.OpVote, protocol.OpVote, protocol.OpAbort, protocol.OpFinish}[r.IntN(7)]
			request := protocol.Request{Op: op, XID: xids[max(0, len(xids)-1-r.IntN(3))], Databases: []string{"a"}}
			status, err := protocol.Decode[protocol.Status](s.Call(request.Encode()))
			if err != nil {
				return
			}
			if op == protocol.OpBegin || op == protocol.OpBranch {
				xids = append(xids, status.XID)
			}
			id := status.XID.Global()
			voted[status.XID] = voted[status.XID] || op == protocol.OpVote
			if decisions[id] != protocol.Undecided && decisions[id] != status.Decision {
				failure = fmt.Errorf("the decision on %s changed", id)
			}
			decisions[id] = status.Decision
			for i := range status.Branches {
				if status.Decision == protocol.Commit && !voted[id.Branch(i)] {
					failure = fmt.Errorf("%s committed without branch %d", id, i)
				}
			}
		},
		Invariant: func() error { return failure },
	})
	f.Advance(protocol.DefaultTimeout)
	for _, duty := range query[protocol.Duty](f, protocol.Request{Op: protocol.OpPending, Database: "a"}) {
		f.report(protocol.Report{ID: duty.ID, Outcome: f.verdict(duty.ID), Cleared: true})
	}
	f.Advance(protocol.Retention)
	for _, xid := range xids {
		f.is(xid, forgotten)
	}
}
