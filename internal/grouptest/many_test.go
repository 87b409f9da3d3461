package grouptest

import (
	"fmt"
	"maps"
	"slices"
	"testing"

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
	c := testnodes.Run(t, 3, cluster.Config{})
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

// Verifying and upgrading ask about each group in turn, so whole statuses would make them quadratic.
func TestAMemberAskedAboutOneGroupLeavesOutTheRest(t *testing.T) {
	c := testnodes.Run(t, 1, cluster.Config{})
	root, caller := c.Dial(), rpc.NewClient(nil)
	defer caller.Close()
	root.Create("a", 1)
	root.Create("b", 1)
	id, err := testnodes.Admin(c, manage.GroupID, manage.GroupSpec{Name: "b"})
	equal(t, err, nil)
	for only, want := range map[uint64]string{0: "true [a b]", catalog.DefaultID: "true []", id: "false [b]", id + 1: "false []"} {
		status, err := peers.Exchange.Call(c.Ctx, caller, c.Addresses[0], peers.Question{OnlyGroup: only})
		equal(t, err, nil)
		equal(t, fmt.Sprint(status.Running, slices.Sorted(maps.Keys(status.Groups))), want)
		equal(t, status.ClusterID, status.Founding.ClusterID())
	}
}
