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
		l.awaitProgress()
		mend(id)
		l.awaitProgress()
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
		l.awaitProgress()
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
	eventually(l.ctx, t, "the leader steps down", func() bool {
		status, err := testcluster.Status(l.ctx, cluster.Addresses[leader-1])
		return err == nil && status.Leader == 0
	})
	start(t, cluster, followers[0])
	l.awaitProgress()
	start(t, cluster, followers[1])
	l.finish()
}

func TestWipedMemberRefusesToStartAndHarmsNobody(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t)
	l := startLoad(t, cluster)
	cluster.Kill(1)
	if err := os.Rename(cluster.Dir(1), cluster.Dir(1)+".kept"); err != nil {
		t.Fatal(err)
	}
	start(t, cluster, 1)
	if state := cluster.Wait(1); state.ExitCode() != 1 || !strings.Contains(cluster.Output(1), "has an empty data directory") {
		t.Fatalf("the wiped member ended with %v", state)
	}
	l.awaitProgress()

	if err := errors.Join(os.RemoveAll(cluster.Dir(1)), os.Rename(cluster.Dir(1)+".kept", cluster.Dir(1))); err != nil {
		t.Fatal(err)
	}
	start(t, cluster, 1)
	l.finish()
}
