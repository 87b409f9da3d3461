package faulttest

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep/lockstep/internal/testcluster"
)

// strikeEach applies a fault to the leader twice, and to every member at least
// once. The cluster must carry on both before and after the member is mended.
func strikeEach(l *load, strike, mend func(id int)) {
	spared := l.cluster.IDs()
	for round := 0; len(spared) > 0; round++ {
		id := spared[0]
		if round < 2 {
			id = l.leader()
		}
		spared = slices.DeleteFunc(spared, func(other int) bool { return other == id })
		strike(id)
		l.AwaitProgress()
		mend(id)
		l.AwaitProgress()
	}
	l.finish()
}

func TestKillingEachMemberLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	strikeEach(startLoad(t, cluster), func(id int) { cluster.Kill(id) }, func(id int) { start(t, cluster, id) })
}

func TestFreezingEachMemberLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	strikeEach(startLoad(t, cluster),
		func(id int) { cluster.Signal(syscall.SIGSTOP, id) },
		func(id int) { cluster.Signal(syscall.SIGCONT, id) })
}

func TestStoppingEachMemberLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	strikeEach(startLoad(t, cluster), func(id int) {
		cluster.Signal(syscall.SIGTERM, id)
		if state := cluster.Wait(id); !state.Success() {
			t.Errorf("member %d ended with %v", id, state)
		}
	}, func(id int) { start(t, cluster, id) })
}

func TestKillingAllMembersUnderLiveClientsLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	l := startLoad(t, cluster)
	for range 3 {
		cluster.Kill(cluster.IDs()...)
		start(t, cluster, cluster.IDs()...)
		l.AwaitProgress()
	}
	l.finish()
}

func TestServiceResumesWhenOneOfTwoDeadFollowersReturns(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	l := startLoad(t, cluster)
	leader := l.leader()
	followers := slices.DeleteFunc(cluster.IDs(), func(id int) bool { return id == leader })
	cluster.Kill(followers...)
	l.Eventually("the leader steps down", func() bool {
		status, err := testcluster.Status(l.Ctx, cluster.Addresses[leader-1])
		return err == nil && status.Leader == 0
	})
	start(t, cluster, followers[0])
	l.AwaitProgress()
	start(t, cluster, followers[1])
	l.finish()
}

// The old directory must not come back to life: its replica has been removed.
func TestAWipedMemberRejoinsAsANewReplica(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	l := startLoad(t, cluster)
	wiped := l.leader()
	cluster.Kill(wiped)
	if err := os.Rename(cluster.Dir(wiped), cluster.Dir(wiped)+".old"); err != nil {
		t.Fatal(err)
	}
	start(t, cluster, wiped)
	l.Eventually("it votes again", func() bool {
		status, _ := testcluster.Status(l.Ctx, cluster.Addresses[wiped-1])
		return status.Roster != nil && status.Roster.Members[wiped-1].Voter && status.Roster.Members[wiped-1].Replica == 4
	})
	other := wiped%3 + 1
	cluster.Kill(other)
	l.AwaitProgress()
	start(t, cluster, other)
	l.finish()

	cluster.Kill(wiped)
	if err := errors.Join(os.RemoveAll(cluster.Dir(wiped)), os.Rename(cluster.Dir(wiped)+".old", cluster.Dir(wiped))); err != nil {
		t.Fatal(err)
	}
	start(t, cluster, wiped)
	if state := cluster.Wait(wiped); state.ExitCode() != 1 || !strings.Contains(cluster.Output(wiped), "has since joined with another directory") {
		t.Fatalf("on its old directory it ended with %v", state)
	}
}
