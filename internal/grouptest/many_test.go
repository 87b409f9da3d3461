package grouptest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestSixtyFourGroupsAllHaveLeadersAndTheirStateAfterAColdStart(t *testing.T) {
	const groups = 64
	// Under the race detector, the default rate of heartbeats alone would fill two cores.
	c := testnodes.Run(t, 3, cluster.Config{ElectionTimeout: 1500 * time.Millisecond})
	root := c.Dial()
	for i := range groups {
		equal(t, root.Admin().CreateGroup(c.Ctx, fmt.Sprint("g", i), "", client.Placement{}), nil)
	}
	for i := range groups {
		root.In(fmt.Sprint("g", i)).Do(fmt.Sprint("add ", i))
	}
	c.Stop(c.IDs()...)
	c.Start(c.IDs()...)
	equal(t, len(root.AwaitGroups("all have leaders", on(1, 2, 3))), groups)
	for i := range groups {
		equal(t, root.In(fmt.Sprint("g", i)).Ask("total"), fmt.Sprint(i))
	}
}

func TestChangesThatShareACommitEachGetTheirOwnOutcome(t *testing.T) {
	const names = 20
	c := testnodes.Run(t, 1, cluster.Config{})
	root := c.Dial()
	// Each name is asked for twice, with sizes that differ, so exactly one of the two must be refused.
	var outcomes [names][2]error
	var callers sync.WaitGroup
	for i := range names {
		for size := range 2 {
			callers.Go(func() {
				outcomes[i][size] = root.Admin().CreateGroup(c.Ctx, fmt.Sprintf("g%02d", i), "", client.Placement{Replicas: size + 1})
			})
		}
	}
	callers.Wait()
	groups := root.AwaitGroups("all have leaders", on(1))
	equal(t, len(groups), names)
	for i, group := range groups {
		won, lost := outcomes[i][group.Replicas-1], outcomes[i][2-group.Replicas]
		if won != nil || !strings.Contains(fmt.Sprint(lost), "exists") {
			t.Errorf("%s has %d replicas, and the outcomes were %v", group.Name, group.Replicas, outcomes[i])
		}
	}
}

// Verifying and upgrading ask about each group in turn, so whole statuses would make them quadratic.
func TestAMemberAskedAboutOneGroupLeavesOutTheRest(t *testing.T) {
	c := testnodes.Run(t, 1, cluster.Config{})
	root, caller := c.Dial(), rpc.NewClient(nil)
	defer caller.Close()
	root.Create("a", 1)
	root.Create("b", 1)
	id, err := c.Admin(manage.GroupID, manage.GroupSpec{Name: "b"})
	equal(t, err, nil)
	for only, want := range map[uint64]string{0: "true [a b]", catalog.DefaultID: "true []", id: "false [b]", id + 1: "false []"} {
		status, err := peers.Exchange.Call(c.Ctx, caller, c.Addresses[0], peers.Question{OnlyGroup: only})
		equal(t, err, nil)
		equal(t, fmt.Sprint(status.Running, slices.Sorted(maps.Keys(status.Groups))), want)
		equal(t, status.ClusterID, status.Founding.ClusterID())
	}
}
