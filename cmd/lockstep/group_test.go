package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/operator"
)

func TestCommandsCoverEveryGroupUnlessOneIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.Env = []string{"JOURNAL_KIND=side"}
	r.start(r.IDs()...)
	r.expectRoles("1:voter 2:voter 3:voter")
	r.launch("group", "list").ends(0, `^There is only the default group`)
	if plain := r.launch("status").ends(0).output() + r.launch("status", "--json").ends(0).output(); strings.Contains(strings.ToLower(plain), "group") {
		t.Fatalf("a cluster with no groups speaks of them:\n%s", plain)
	}
	r.launch("group", "create", " A ").ends(0, `^Done. The group a is on members 1, 2, 3, and member \d leads`)
	r.launch("group", "create", "a").ends(0, `^Done`)
	r.launch("group", "create", "a", "--replicas", 1).ends(1, `exists, of the main service and with any 3 replicas`)
	r.launch("group", "create", "b", "--on", " 2, 1").ends(0, `on members 1, 2,`)
	r.launch("group", "create", "c", "--kind", "Side", "--replicas", 5).ends(0, `^That is 3 of its 5 replicas`)
	r.launch("group", "create", "d", "--kind", "other").ends(1, `no member's binary has the kind "other"`)
	r.launch("group", "list").ends(0, `^b +- +[12] +1,2 +1,2 +\d+ +\d+ +1 +ok$`, `^c +side +\d +1,2,3 +any 5 `)
	r.launch("status").ends(0, `^Other groups: 3`, ` GROUPS +LEADS$`, `^3 .* 2 +\d$`)
	r.launch("__complete", "verify", "--group", "").ends(0, `\Aa\nb\nc\n`)
	r.launch("transfer-leader", 2, "--group", "B").ends(0, `^Group b: Member 2 leads`)
	r.launch("transfer-leader", 3, "--group", "b").ends(1, `member 3 is not a voter of the group b`)
	r.launch("reference", 1, "--group", "b").ends(1, `not fenced`)
	r.launch("sessions", "--group", "x").ends(1, `no such group: "x"`)

	r.launch("suspend").ends(0, `^Suspended 4 groups`)
	r.launch("resume", "--group", "default").ends(0, `^Group default: Running`)
	r.launch("status").ends(0, `Suspended: a, b, c\.`, `: each of the groups a, b, c: it is suspended`)
	r.launch("status", "--group", "b").ends(0, `^Group b of cluster \w+: member 2 leads`, `^2 .* leader +suspended .*\n\nAlarms:\n.*: group b: it is suspended.*\n\z`)
	if resumed := decode[[]operator.Outcome[admin.Position]](r, "resume"); len(resumed) != 4 || resumed[3].Group != "c" || resumed[3].Result == nil {
		t.Fatalf("resumed %+v", resumed)
	}
	r.launch("verify").ends(0, `\AIn 4 groups, every replica has the same`)
	r.launch("snapshot").ends(0, `^Member 1 has snapshots of 4 groups`, `^Member 3 has snapshots of 3 groups`)
	r.launch("snapshot", "--group", "b").ends(0, `^Group b: Member 1 has .*\nGroup b: Member 2 has .*\n\z`)
	r.launch("snapshot", 3, "--group", "b").ends(1, `member 3 has no replica of the group b`)
	r.launch("clear-alarms", 3).ends(0, `^Member 3 has forgotten .* in 3 groups`)

	r.Kill(r.IDs()...)
	r.Env = append(r.Env, "JOURNAL_VERSION=3", "JOURNAL_SLOPPY=1")
	r.start(1)
	r.launch("status", "--group", "b").ends(0, `^Group b of cluster \w+ has no leader`, `^2 .* unreachable`)
	r.launch("group", "list").ends(0, `^a .* no leader: `)
	r.start(2, 3)
	for _, id := range r.IDs() {
		r.launch("clear-alarms", id).ends(0) // it waits until the member runs
	}
	r.launch("upgrade", 2).ends(0, `leaves out 1 group of other kinds`, `^Upgraded 3 groups from version 1 to 2: default, a, b\.`)
	r.launch("upgrade", 1, "--group", "a").ends(1, `the group a runs service version 2`)
	r.launch("upgrade", 3, "--kind", "side").ends(0, `^Upgraded 1 group from version 1 to 3: c\.`)
	r.launch("upgrade").ends(0, `^Upgraded 3 groups from version 2 to 3`, `^Left 1 group at version 3: c\.`)
	r.launch("verify").ends(1, `^group b: the replicas' snapshots differ`, `verifying failed in 4 of 4 groups`)

	r.launch("group", "drop", "default", "--erase").ends(1, `the default group is on every member`)
	r.launch("group", "drop", "a", "--erase").ends(0, `^Dropped the group a`)
	r.launch("group", "drop", "a", "--erase").ends(0, `^There is no group a`)
}

func TestAMoveOrARemovalThatIsStuckSaysWhyAndGoesOnOnceMended(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	r.start(1, 2)
	r.Env = []string{"JOURNAL_KIND=side"}
	r.start(3)
	r.expectRoles("1:voter 2:voter 3:voter")
	r.launch("group", "create", "a", "--on", 1).ends(0)
	r.launch("group", "create", "b", "--on", 2).ends(0)
	r.launch("group", "create", "rare", "--kind", "side", "--on", 3).ends(0)

	r.Signal(syscall.SIGTERM, 2)
	r.Wait(2)
	moving, partly := r.launch("group", "move", "a", "--on", 2), r.launch("resume", "--timeout", "2s")
	moving.await(`waiting: member 2 cannot be reached`)
	r.check(moving.Process.Signal(os.Interrupt))
	moving.ends(1, `the change goes on`)
	r.launch("status").ends(0, `^Other groups: 3\. No leader: b\. Moving: a\.`)
	r.launch("snapshot").ends(1, `^member 2, groups default, b: it cannot be reached`, `^Member 3 has snapshots of 2 groups`)
	partly.ends(1, `^group b: the group has no leader: member 2 cannot be reached`, `^Running: 3 groups`)
	r.Env = nil
	r.start(2)
	if moved := decode[placed](r, "group", "move", "a", "--on", 2); !moved.Complete || idList(moved.Group.Voters) != "2" {
		t.Fatalf("moved %+v", moved)
	}

	removing := r.launch("member", "remove", 3)
	removing.await(`waiting: member 3 waits for its groups to move off: rare; stuck: rare \(.* has the group's kind`)
	r.launch("group", "drop", "rare", "--erase").ends(0)
	removing.ends(0, `^Done`)
}
