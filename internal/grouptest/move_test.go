package grouptest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// keepAdding calls until stop, and fails the test if a call fails, or is lost or doubled.
func keepAdding(t *testing.T, c *testnodes.Cluster, session testnodes.Client) (stop func() (total int)) {
	stopped, done := make(chan struct{}), make(chan int)
	go func() {
		total := 0
		defer func() { done <- total }()
		for {
			select {
			case <-stopped:
				return
			default:
			}
			reply, err := session.Call(c.Ctx, []byte("add 1"))
			if total++; err != nil || string(reply) != strconv.Itoa(total) {
				t.Errorf("call %d gave %q, %v", total, reply, err)
				return
			}
		}
	}()
	return func() int {
		close(stopped)
		return <-done
	}
}

func TestAGroupMovesAwayAndBackUnderLoadWithoutAFailedCall(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 4, cluster.Config{SnapshotAfter: 256 << 10})
	root := c.Dial()
	stop := keepAdding(t, c, root.Create("a", 1))
	for _, members := range [][]uint64{{2, 3, 4}, {1}, {1, 2, 3}} {
		equal(t, root.Admin().PlaceGroup(c.Ctx, "a", client.Placement{Members: members}), nil)
		root.AwaitGroups(fmt.Sprint("it is on ", members), on(members...))
	}
	total := stop()
	c.Eventually("the replica that left is erased", func() bool { return stored(c, 4) == 0 })
	for _, address := range c.Addresses[:3] {
		c.Eventually("each replica has it all", func() bool { return root.In("a").Ask("total", client.StaleAt(address)) == strconv.Itoa(total) })
	}
}

func TestAMoveCarriesOnAfterEveryMemberHasRestarted(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 4, cluster.Config{})
	root := c.Dial()
	root.Create("a", 1, 2).Do("add 7")
	equal(t, root.Admin().PlaceGroup(c.Ctx, "a", client.Placement{Members: []uint64{3, 4}}), nil)
	c.Stop(c.IDs()...)
	c.Start(c.IDs()...)
	root.AwaitGroups("it has moved", on(3, 4))
	equal(t, root.In("a").Ask("total"), "7")
}

func spread(groups []client.GroupInfo) (replicas, leaders map[uint64]int) {
	replicas, leaders = map[uint64]int{}, map[uint64]int{}
	for _, g := range groups {
		leaders[g.Leader]++
		for _, member := range g.Voters {
			replicas[member]++
		}
	}
	return replicas, leaders
}

func awaitSpread(c *testnodes.Cluster, root testnodes.Client, want string) {
	c.Eventually("the replicas and leaders are "+want, func() bool { return fmt.Sprint(spread(root.AwaitGroups("at rest", anyGroup))) == want })
}

func TestReplicasAndLeadersEvenOutAsAMemberComesAndAnotherGoes(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	for i := range 12 {
		equal(t, root.Admin().CreateGroup(c.Ctx, fmt.Sprint("g", i), "", client.Placement{}), nil)
	}
	for i := range 12 {
		root.In(fmt.Sprint("g", i)).Do(fmt.Sprint("add ", i))
	}
	awaitSpread(c, root, "map[1:12 2:12 3:12] map[1:4 2:4 3:4]")
	c.Start(c.Add(false))
	awaitSpread(c, root, "map[1:9 2:9 3:9 4:9] map[1:3 2:3 3:3 4:3]")

	c.Stop(1)
	equal(t, root.Admin().RemoveMember(c.Ctx, 1), nil)
	awaitSpread(c, root, "map[2:12 3:12 4:12] map[2:4 3:4 4:4]")
	c.Eventually("the member has gone", func() bool { return len(c.Status(2).Roster.Members) == 3 })
	equal(t, root.Admin().RemoveMember(c.Ctx, 1), nil)
	for i := range 12 {
		equal(t, root.In(fmt.Sprint("g", i)).Ask("total"), strconv.Itoa(i))
	}
}

func TestAWipedMemberGetsItsGroupsBackAsNewReplicasAndOneThatWasOnlyThereIsReportedLost(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	root.Create("shared").Do("add 7")
	root.Create("alone", 3).Do("add 1")
	before := c.Status(3).Groups["shared"].Replica
	c.Stop(3)
	c.Wipe(3)
	c.Start(3)
	c.Eventually("the loss is reported", func() bool {
		return strings.Contains(strings.Join(c.Status(1).Alarms, "\n"), "group alone: the members [3] have lost their replicas")
	})
	equal(t, root.Admin().DropGroup(c.Ctx, "alone"), nil)
	root.AwaitGroups("it is back", on(1, 2, 3))
	equal(t, c.Status(3).Groups["shared"].Replica > before, true)
	equal(t, root.In("shared").Ask("total", client.StaleAt(c.Addresses[2])), "7")
}

func TestALeaderThatAnOperatorChoseStays(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	root.Create("a")
	root.Create("b")
	awaitSpread(c, root, "map[1:2 2:2 3:2] map[1:1 2:1]")
	to, err := c.Admin(manage.With(admin.TransferLeader, manage.GroupQuery, "a"), admin.Target{Member: 3})
	equal(t, err, nil)
	equal(t, to.Member, 3)
	// By the time that b is back with its leader, a would be too.
	c.Stop(2)
	c.Start(2)
	awaitSpread(c, root, "map[1:2 2:2 3:2] map[2:1 3:1]")
	status, err := c.Admin(manage.With(admin.Status, manage.GroupQuery, "a"), struct{}{})
	equal(t, err, nil)
	equal(t, slices.IndexFunc(status.Members, func(m admin.Member) bool { return m.Role == "leader" }), 2)
}
