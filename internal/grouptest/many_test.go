package grouptest

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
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
