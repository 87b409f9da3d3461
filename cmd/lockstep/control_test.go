package main

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/admin"
)

func TestLookingAtAndSteeringABusyCluster(t *testing.T) {
	t.Parallel()
	r, load := busyRig(t)
	r.launch("status").ends(0, `^Cluster \w+: member \d leads`, `^ID +ADDRESS +ROLE +STATE +LAG`, `^2 +`+r.Addresses[1]+` +(leader|voter) +ok +\d+ +\d+ +1 `)
	r.launch("sessions").ends(0, `^\d+ +- +127.0.0.1:\d+ +\d+ .* 1 +2m0s +connected$`)
	if sessions := decode[[]admin.Session](r, "sessions"); len(sessions) != 4 {
		t.Fatalf("the load has four clients, and the sessions are %+v", sessions)
	}
	r.launch("verify").ends(0, `^Every member has the same`)
	r.launch("__complete", "transfer-leader", "").ends(0, `^3\t(leader|voter) at `+r.Addresses[2])

	before := load.Acknowledged()
	load.AwaitProgress()
	for i, taken := range decode[[]outcome[admin.Snapshotted]](r, "snapshot") {
		if taken.Member != uint64(i+1) || taken.Result.Position < before || taken.Result.Size == 0 {
			t.Fatalf("after line %d, member %d took %+v", before, taken.Member, taken.Result)
		}
	}
	r.launch("snapshot", 2).ends(0, `\AMember 2 has a snapshot of .* at position \d+\.\n`)
	r.launch("snapshot", 9).ends(1, `there is no member 9`)
	r.launch("clear-alarms").ends(0, `^Member 1 has forgotten`, `^Member 2 `, `^Member 3 `)

	for _, id := range []int{3, 1} {
		r.launch("transfer-leader", id, "--cluster", r.Addresses[1]).ends(0, fmt.Sprintf(`^Member %d leads`, id))
		r.eventually("the status agrees", func() bool { return r.leader() == id })
	}
	if to := decode[admin.Target](r, "transfer-leader"); to.Member != 2 && to.Member != 3 {
		t.Fatalf("member 1 handed over to %d", to.Member)
	}
	r.launch("transfer-leader", 9).ends(1, `there is no member 9`)

	reader := r.dial() // a suspended cluster closes no session
	r.launch("suspend").ends(0, `^Suspended at position`)
	held := r.stateAt(reader)
	r.launch("transfer-leader").ends(0)
	r.launch("status").ends(0, ` suspended `, `^  members? .*: the cluster is suspended`)
	if now := r.stateAt(reader); now != held {
		t.Fatalf("while suspended, the state went from %s to %s", held, now)
	}
	r.launch("resume").ends(0, `^Running`)
	_ = reader.Close() // if that fails the session expires
	load.AwaitProgress()
	load.Finish(r.Addresses)
}

func TestCommandsCarryOnPastAFrozenLeaderAndNameAMemberThatIsDown(t *testing.T) {
	t.Parallel()
	r, load := busyRig(t)
	down := r.leader()
	r.Signal(syscall.SIGSTOP, down)
	r.launch("resume").ends(0)
	r.Kill(down)
	r.launch("status").ends(0, fmt.Sprintf(`^%d .* unreachable `, down), fmt.Sprintf(`: member %d cannot be reached`, down))
	r.launch("verify").ends(1, fmt.Sprintf(`member %d could not be compared`, down))
	r.launch("snapshot").ends(1, fmt.Sprintf(`^Member %d has a snapshot`, down%3+1), fmt.Sprintf(`failed on member %d$`, down))

	waiting := r.launch("snapshot", down, "--cluster", r.Addresses[down-1])
	waiting.await(`waiting: no member answers`)
	r.start(down)
	waiting.ends(0, `has a snapshot`)
	load.Finish(r.Addresses)
}

func TestUpgradeWaitsForEveryBinary(t *testing.T) {
	t.Parallel()
	r, load := busyRig(t)
	r.Env = []string{"JOURNAL_VERSION=3"}
	for _, id := range r.IDs() {
		if id == 3 {
			r.launch("upgrade", 2).ends(1, `the binary of member 3 supports service versions only up to 1`)
			r.launch("upgrade").ends(1, `the version stays 1, as the members \[3\] have older binaries`)
			r.launch("status").ends(0, `^1 .* 1 \(up to 3\) `)
		}
		r.Signal(syscall.SIGTERM, id)
		r.Wait(id)
		r.start(id)
		r.launch("clear-alarms", id).ends(0) // it waits until the member runs
	}
	r.launch("upgrade", "V2").ends(0, `from version 1 to 2`)
	r.launch("upgrade", 2).ends(0, `at version 2 already`)
	if upgraded := decode[admin.Upgraded](r, "upgrade"); upgraded != (admin.Upgraded{From: 2, To: 3}) {
		t.Fatalf("upgraded %+v", upgraded)
	}
	r.launch("upgrade", 2).ends(1, `never goes back`)
	load.Finish(r.Addresses)
}

func TestVerifySaysWhenOnlyTheSnapshotsDiffer(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.start(1, 2)
	r.launch("status").ends(0, `has yet to found or join`, `^3 .* unreachable`)
	early := r.launch("resume")
	early.await(`waiting: member \d is not ready: .*member 3 cannot be reached`)
	r.Env = []string{"JOURNAL_SLOPPY=1"}
	r.start(3)
	early.ends(0)
	r.launch("clear-alarms").ends(0) // it waits until each runs
	r.launch("verify").ends(1, `members 1, 2 against member 3.*may be only the snapshot's encoding`)
}
