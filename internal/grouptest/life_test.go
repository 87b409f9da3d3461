package grouptest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	testnodes.Equal(t, got, want)
}

func refused(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

func anyGroup(client.GroupInfo) bool { return true }

func on(members ...uint64) func(client.GroupInfo) bool {
	return func(g client.GroupInfo) bool { return slices.Equal(g.Voters, members) }
}

// stored counts the groups that have files on a member, without the default one.
func stored(c *testnodes.Cluster, id int) int {
	own, _ := os.ReadDir(filepath.Join(c.Configs[id-1].Dir, "raft", "groups"))
	snapshots, _ := filepath.Glob(filepath.Join(c.Configs[id-1].Dir, "raft", "snapshots", "*", "*", "*", "snapshot-*"))
	return max(len(own), len(snapshots)) - 1
}

func TestEachGroupHasItsOwnStateTimersAndEventsAcrossARestartOfAll(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	a, b := root.Create("a"), root.Create(" B ")
	news := b.Follow("news")
	equal(t, root.Do("add 1")+a.Do("add 2")+b.Do("add 3"), "123")
	a.Do("publish news from a")
	b.Do("timer 300ms publish news from b")

	c.Stop(c.IDs()...)
	c.Start(c.IDs()...)
	equal(t, b.Next(news), "from b")
	equal(t, root.Do("add 1")+a.Do("add 2")+b.Do("add 3"), "246")
	equal(t, c.Dial(client.WithGroup("b")).Ask("total"), "6")
	equal(t, a.In("default").Client, root.Client)
	equal(t, root.In("A").Client, a.Client)

	equal(t, root.Close(), nil)
	equal(t, errors.Is(a.Err(), client.ErrClosed), true)
}

func TestADroppedGroupEndsItsSessionsLeavesNoFilesAndFreesItsName(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	root.Create("a").Do("add 5")
	old := c.Dial(client.WithGroup("a"))
	redialer, err := client.NewRedialer(c.Ctx, c.Addresses, client.WithGroup("a"))
	equal(t, err, nil)
	defer func() { _ = redialer.Close() }()
	c.Stop(3) // which misses the drop
	equal(t, root.Admin().DropGroup(c.Ctx, "a"), nil)
	equal(t, root.Admin().DropGroup(c.Ctx, "a"), nil)
	_, err = root.Group(c.Ctx, "a")
	equal(t, errors.Is(err, client.ErrNoGroup), true)

	equal(t, root.Create("a").Do("add 1"), "1")
	_, err = old.Call(c.Ctx, []byte("add 1"))
	equal(t, errors.Is(err, client.ErrNoGroup), true)
	c.Eventually("a redialer keeps to the group that it had", func() bool {
		_, err := redialer.Client(c.Ctx)
		return errors.Is(err, client.ErrNoGroup)
	})
	c.Start(3)
	c.Eventually("the member has the new group", func() bool {
		status := c.Status(3)
		return status.Group("a").Position > 0 && stored(c, 3) == 1 && status.Group("a").Replica>>32 > 1
	})
	equal(t, root.In("a").Do("add 0", client.WithLiveReplicas()), "1")

	equal(t, root.Admin().DropGroup(c.Ctx, "a"), nil)
	c.Eventually("the files are gone", func() bool { return stored(c, 1)+stored(c, 2)+stored(c, 3) == 0 })
}

func TestWrongChangesOfGroupsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	admin, anywhere := root.Admin(), client.Placement{}
	var creators sync.WaitGroup
	for range 4 {
		creators.Go(func() {
			if err := admin.CreateGroup(c.Ctx, "same", "", anywhere); err != nil {
				t.Error(err)
			}
		})
	}
	creators.Wait()
	refused(t, admin.CreateGroup(c.Ctx, "same", "", client.Placement{Replicas: 1}), "exists")
	refused(t, admin.CreateGroup(c.Ctx, "../x", "", anywhere), "is not a name")
	refused(t, admin.CreateGroup(c.Ctx, "Default", "", anywhere), "the default group")
	refused(t, admin.DropGroup(c.Ctx, "default"), "the default group")
	refused(t, admin.CreateGroup(c.Ctx, "x", "ledger", anywhere), `no member's binary has the kind "ledger"`)
	refused(t, admin.CreateGroup(c.Ctx, "x", "", client.Placement{Members: []uint64{1, 9}}), "no member 9")
	refused(t, admin.CreateGroup(c.Ctx, "x", "", client.Placement{Replicas: -1}), "out of range")
	equal(t, errors.Is(admin.PlaceGroup(c.Ctx, "x", anywhere), client.ErrNoGroup), true)
	_, err := client.Dial(c.Ctx, c.Addresses, client.WithGroup("x"))
	equal(t, errors.Is(err, client.ErrNoGroup), true)
	equal(t, len(root.AwaitGroups("the group runs", anyGroup)), 1)
}

func TestAKindHasItsOwnServiceAndTasksWhichAreKnownToOtherGroups(t *testing.T) {
	t.Parallel()
	c := testnodes.New(t, 3, cluster.Config{})
	named := func(group string) service.ClusteredService { return &testservice.Script{Total: len(group)} }
	report := func(ctx context.Context, own *client.Client) error {
		main, err := own.Group(ctx, client.DefaultGroup)
		if err != nil {
			return err
		}
		task, err := main.Query(ctx, []byte("task"))
		if err == nil {
			_, err = main.Call(ctx, fmt.Appendf(nil, "note %s %s", own.GroupName(), task))
		}
		return err
	}
	c.Options = []cluster.Option{cluster.WithGroupKind("Named", named, report)}
	c.Start(c.IDs()...)
	root := c.Dial()
	equal(t, root.Admin().CreateGroup(c.Ctx, "seven77", "named", client.Placement{}), nil)
	equal(t, root.In("seven77").Ask("total"), "7")
	c.Eventually("the task has reported", func() bool { return strings.Contains(root.Ask("trace"), "seven77 true") })

	c.Stop(3)
	c.Options = nil
	c.Start(3)
	c.Eventually("the member says what it lacks", func() bool {
		return strings.Contains(strings.Join(c.Status(3).Alarms, "\n"), `this binary has no kind "named"`)
	})
	equal(t, stored(c, 3), 1)
}

func TestAPanicInOneGroupIsUndoneThereAndTouchesNoOther(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	a := root.Create("a")
	a.Do("add 1")
	_, err := a.Call(c.Ctx, []byte("add 10; panic"))
	equal(t, service.CodeOf(err) != "", true)
	equal(t, a.Do("add 1")+root.Do("add 1"), "21")
	c.Eventually("the alarm names the group", func() bool {
		status := c.Status(1)
		return len(status.Alarms) == 1 && strings.Contains(status.Alarms[0], "clear-alarms --group a") && status.Undone == 0
	})
}

func TestATaskThatKeepsFailingAndAGroupWithoutALeaderAreNamed(t *testing.T) {
	t.Parallel()
	c := testnodes.New(t, 3, cluster.Config{})
	fail := func(context.Context, *client.Client) error { return errors.New("as asked") }
	c.Options = []cluster.Option{cluster.WithGroupKind("failing", func(string) service.ClusteredService { return testservice.New() }, fail)}
	c.Start(c.IDs()...)
	root := c.Dial()
	equal(t, root.Admin().CreateGroup(c.Ctx, "a", "failing", pinned(3)), nil)
	c.Eventually("the alarm is raised", func() bool {
		return strings.Contains(fmt.Sprint(c.Status(3).Alarms), "group a: a leader task keeps failing")
	})
	c.Stop(3)
	c.Eventually("a client is told what is missing", func() bool {
		ctx, cancel := context.WithTimeout(c.Ctx, 200*time.Millisecond)
		defer cancel()
		_, err := root.Group(ctx, "a")
		return strings.Contains(fmt.Sprint(err), "the group a has no leader yet; one needs a majority of its members, [3]")
	})
}
