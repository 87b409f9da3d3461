package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/client"
)

func (r *rig) expectRemoved(id int) {
	r.t.Helper()
	select {
	case <-r.Exited(id):
	case <-r.ctx.Done():
	}
	if !strings.Contains(r.Output(id), "has been removed from the cluster") {
		r.t.Fatalf("member %d did not stop by itself", id)
	}
}

func TestThreeGrowToFiveAndLoseAllTheirFoundersWithoutAFailedCall(t *testing.T) {
	t.Parallel()
	r, load := busyRig(t)
	for range 2 {
		id := r.Grow()
		r.launch("member", "add", r.at(id)).startAsTold(id).ends(0, `^Done\..*`+r.Addresses[id-1]+` \(voter\)`)
	}
	r.expectRoles("1:voter 2:voter 3:voter 4:voter 5:voter")
	for old := 1; old <= 3; old++ {
		// The tool is told only of the member that leaves, and that is the leader.
		id := r.Grow()
		r.launch("transfer-leader", old).ends(0)
		r.launch("member", "replace", old, r.at(id), "--cluster", r.Addresses[old-1]).startAsTold(id).ends(0, `^Done`)
		r.expectRemoved(old)
		load.AwaitProgress()
	}
	r.launch("member", "replace", 3, r.at(8)).ends(0, `^Done`)
	r.expectRoles("4:voter 5:voter 6:voter 7:voter 8:voter")
	r.launch("verify").ends(0)
	load.Finish(r.Addresses[3:])
}

func TestARemovalThatWouldLoseTheMajorityIsRefused(t *testing.T) {
	t.Parallel()
	r, load := busyRig(t)
	r.launch("reference", 2).ends(1, `not fenced`)
	typo := r.Grow()
	r.launch("member", "replace", 1, r.at(typo), "--no-wait").ends(0, `has begun`)
	r.expectRoles("1:voter 2:voter 3:voter 4:joining")
	r.launch("status").ends(0, `^4 .* joining \(replaces 1\) +unreachable`)
	r.launch("member", "remove", typo).ends(0, `^Done`)
	r.Kill(3)
	r.launch("member", "remove", 2).ends(1, `without member 2 the cluster would lose its majority`)
	r.expectRoles("1:voter 2:voter 3:voter")
	r.launch("member", "remove", 3).ends(0, `^Done`)
	r.launch("member", "remove", 3).ends(0, `^There is no member 3`)
	r.launch("transfer-leader", 2).ends(0)
	r.launch("member", "remove", 2).ends(0, `^Done`)
	r.expectRemoved(2)
	r.launch("member", "remove", 1).ends(1, `the only voter`)
	r.launch("member", "replace", 7, r.at(2)).ends(1, `there is no member 7`)
	r.launch("member", "add", "2="+r.Addresses[0]).ends(1, `member 1 has the address`)
	load.AwaitProgress()
	load.Finish(r.Addresses[:1])
}

func TestAStandbyServesStaleQueriesAndDoesNotVote(t *testing.T) {
	t.Parallel()
	r, load := busyRig(t)
	standby := r.Grow()
	interrupted := r.launch("member", "add", "4", "=", r.Addresses[3], "--standby")
	interrupted.await(`waiting: member 4 has yet to be started`)
	r.check(interrupted.Process.Signal(os.Interrupt))
	interrupted.ends(1, `the change goes on`)
	if begun := decode[changed](r, "member", "add", r.at(standby), "--standby", "--no-wait"); begun.Complete || !strings.Contains(begun.Start, "--id 4") {
		t.Fatalf("before the standby has started: %+v", begun)
	}
	r.launch("member", "add", r.at(standby), "--standby").startAsTold(standby).ends(0, `\(standby\)`)
	r.launch("transfer-leader", standby).ends(1, `not a voter`)
	r.launch("reference", standby).ends(1, `not a voter`)

	// Two of three voters are a majority. Two of four would not be.
	r.Kill(3, standby)
	load.AwaitProgress()
	r.start(standby)
	reader := r.dial()
	acknowledged := load.Acknowledged()
	r.launch("clear-alarms", standby).ends(0)
	r.Kill(2)
	r.eventually("one voter and a standby have no leader", func() bool { return r.status().Leader == 0 })
	r.launch("status").ends(0, `has no leader`)
	if answer, err := reader.Query(r.ctx, nil, client.StaleAt(r.Addresses[standby-1])); err != nil || answer == nil {
		t.Fatalf("without a leader the standby answered %q, %v", answer, err)
	}
	r.start(2, 3)
	r.eventually("the standby has what was acknowledged while it was down", func() bool {
		answer, err := reader.Query(r.ctx, nil, client.StaleAt(r.Addresses[standby-1]))
		return err == nil && linesOf(string(answer)) >= acknowledged
	})
	_ = reader.Close() // its session may have expired
	r.expectRoles("1:voter 2:voter 3:voter 4:standby")
	r.launch("member", "add", r.at(standby)).ends(0, `^Done`)
	r.expectRoles("1:voter 2:voter 3:voter 4:voter")
	load.Finish(r.Addresses)
}

func TestAMemberMovesWithItsDirectory(t *testing.T) {
	t.Parallel()
	r, load := busyRig(t)
	id := r.leader()
	old := r.Addresses[id-1]
	r.Move(id)
	moving := r.launch("member", "move", r.at(id), "--cluster", old)
	moving.await(fmt.Sprintf(`waiting: member %d has yet to be started at %s`, id, r.Addresses[id-1]))
	r.Signal(syscall.SIGTERM, id)
	r.Wait(id)
	moving.startAsTold(id).ends(0, `^Done`)
	r.launch("member", "move", r.at(id)).ends(0, `^Done`)

	other := id%3 + 1
	r.Kill(other)
	load.AwaitProgress() // so the member that moved votes
	r.start(other)
	load.Finish(r.Addresses)
}
