package grouptest

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

func quietly(string, int64) {}

// headStart is a kind that differs from the main service.
func headStart(string) service.ClusteredService { return &testservice.Script{Total: 100} }

// backUp asks one member, and returns the file.
func backUp(t *testing.T, c *testnodes.Cluster, id int) string {
	t.Helper()
	tool, err := operator.New(operator.Config{Addresses: c.Addresses[id-1 : id], Patience: time.Minute, Waiting: func(string) {}})
	equal(t, err, nil)
	defer tool.Close()
	path := filepath.Join(t.TempDir(), "backup")
	_, err = tool.Backup(c.Ctx, path, quietly)
	equal(t, err, nil)
	return path
}

// restored returns a new cluster whose directories hold a backup.
func restored(t *testing.T, path string, members int) *testnodes.Cluster {
	t.Helper()
	c := testnodes.New(t, members, cluster.Config{})
	var dirs []string
	for _, config := range c.Configs {
		dirs = append(dirs, config.Dir)
	}
	_, err := backupfile.Restore(c.Ctx, path, dirs, quietly)
	equal(t, err, nil)
	return c
}

// totalsIn returns each group's total in a backup of the main service.
func totalsIn(t *testing.T, path string) map[string]int {
	t.Helper()
	var mu sync.Mutex
	scripts, totals := map[string]*testservice.Script{}, map[string]int{}
	_, _, err := replay.Backup(t.Context(), path, func(group catalog.Outline) (rebuild.Config, error) {
		return rebuild.Config{NewService: func() service.ClusteredService {
			mu.Lock()
			defer mu.Unlock()
			scripts[group.Name] = &testservice.Script{}
			return scripts[group.Name]
		}}, nil
	}, func(catalog.Outline, *machine.Machine) error { return nil })
	equal(t, err, nil)
	for name, script := range scripts {
		totals[name] = script.Total
	}
	return totals
}

// repeat runs step until stop, which waits for it.
func repeat(t *testing.T, step func(round int) error) (stop func()) {
	var stopped atomic.Bool
	var loop sync.WaitGroup
	loop.Go(func() {
		for round := 0; !stopped.Load(); round++ {
			if err := step(round); err != nil {
				t.Error(err)
				return
			}
		}
	})
	stop = func() { stopped.Store(true); loop.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestABackupIsOneInstantOfAllGroupsWhileTheyAreCreatedMovedAndDropped(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{SnapshotAfter: 256 << 10})
	root := c.Dial()
	from, to := root.Create("from", 1), root.Create("to", 2)
	var passed, changes atomic.Int64
	stopPassing := repeat(t, func(int) error {
		for _, step := range []struct {
			testnodes.Client
			msg string
		}{{from, "add -1"}, {to, "add 1"}, {root, "add 1"}} {
			if _, err := step.Call(c.Ctx, []byte(step.msg)); err != nil {
				return err
			}
		}
		passed.Add(1)
		return nil
	})
	stopChanging := repeat(t, func(round int) (err error) {
		switch changes.Add(1); round % 3 {
		case 0:
			err = root.Admin().PlaceGroup(c.Ctx, "to", client.Placement{Members: []uint64{uint64(3 - round/3%2)}})
		case 1:
			err = root.Admin().CreateGroup(c.Ctx, "brief", "", client.Placement{})
		default:
			err = root.Admin().DropGroup(c.Ctx, "brief")
		}
		time.Sleep(150 * time.Millisecond) // the pace of the load
		return err
	})

	var path string
	var totals map[string]int
	for taken := 0; taken < 24 || changes.Load() < 7; taken++ {
		acknowledged := int(passed.Load())
		c.Eventually("more tokens have passed", func() bool { return int(passed.Load()) > acknowledged+2 })
		path = backUp(t, c, 1+taken%3)
		totals = totalsIn(t, path)
		left, arrived, recorded := -totals["from"], totals["to"], totals["default"]
		if recorded < acknowledged || arrived < recorded || left < arrived || left > recorded+1 {
			t.Fatalf("after %d tokens had passed, %d have left, %d have arrived and %d are recorded", acknowledged, left, arrived, recorded)
		}
	}
	stopPassing()
	stopChanging()
	equal(t, root.Close(), nil)
	c.Stop(c.IDs()...)

	again := restored(t, path, 2)
	again.Start(1, 2)
	root = again.Dial()
	equal(t, len(root.AwaitGroups("they run", anyGroup)), len(totals)-1)
	for name, total := range totals {
		equal(t, root.In(name).Ask("total"), strconv.Itoa(total))
	}
}

func TestARestoredClusterHasEveryGroupOnFewerOrMoreMembersAndPassesThemOn(t *testing.T) {
	t.Parallel()
	options := []cluster.Option{cluster.WithGroupKind("ahead", headStart)}
	c := testnodes.New(t, 2, cluster.Config{})
	c.Options = options
	c.Start(1, 2)
	root := c.Dial()
	equal(t, root.Admin().CreateGroup(c.Ctx, "wide", "ahead", client.Placement{}), nil)
	root.Create("one", 1).Do("add 1")
	root.Create("two", 2).Do("add 2")
	root.In("wide").Do("add 3")
	path := backUp(t, c, 1)
	equal(t, root.Close(), nil)
	c.Stop(1, 2)
	expect := func(root testnodes.Client, want string) {
		t.Helper()
		got := ""
		for _, g := range root.AwaitGroups("all are placed", func(g client.GroupInfo) bool { return len(g.Voters) > 0 }) {
			got += fmt.Sprintf("%s:%s:%d:%v:%v=%s ", g.Name, g.Kind, g.Replicas, g.Pinned, g.Voters, root.In(g.Name).Ask("total"))
		}
		equal(t, got, want)
	}

	fewer := restored(t, path, 1)
	_, err := fewer.TryStart(1)
	refused(t, err, `group wide: this binary has no kind "ahead"`)
	fewer.Options = options
	fewer.Start(1)
	root = fewer.Dial()
	expect(root, "one::1:true:[1]=1 two::1:false:[1]=2 wide:ahead:3:false:[1]=103 ")
	root.In("wide").Do("add 1")
	path = backUp(t, fewer, 1)
	fewer.Start(fewer.Add(false))
	root.AwaitGroups("the joiner has its share", func(g client.GroupInfo) bool { return g.Name == "one" || g.Voters[len(g.Voters)-1] == 2 })
	expect(root, "one::1:true:[1]=1 two::1:false:[2]=2 wide:ahead:3:false:[1 2]=104 ")
	equal(t, root.In("wide").Ask("total", client.StaleAt(fewer.Addresses[1])), "104")
	equal(t, totalsIn(t, backUp(t, fewer, 2))["two"], 2)
	equal(t, root.Close(), nil)
	fewer.Stop(1, 2)

	more := restored(t, path, 4)
	more.Options = options
	more.Start(4)
	more.Stop(4) // between loading the backup and the founding
	more.Start(more.IDs()...)
	expect(more.Dial(), "one::1:true:[1]=1 two::1:false:[2]=2 wide:ahead:3:false:[1 3 4]=104 ")
	more.Eventually("the origins of others' groups are gone", func() bool {
		return stored(more, 1) == 2 && stored(more, 2) == 1 && stored(more, 3) == 1 && stored(more, 4) == 1
	})
}

// The restored states are in no log, so a new replica cannot get them by replaying one.
func TestAWipedMemberOfARestoredClusterGetsEveryGroupBack(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 1, cluster.Config{})
	root := c.Dial()
	root.Do("add 1")
	root.Create("idle").Do("add 2")
	root.Create("busy").Do("add 3")
	path := backUp(t, c, 1)
	equal(t, root.Close(), nil)
	c.Stop(1)

	c = restored(t, path, 3)
	c.Start(c.IDs()...)
	root = c.Dial()
	root.In("busy").Do("add 10")
	want := map[string]int{client.DefaultGroup: 1, "idle": 2, "busy": 13}
	root.AwaitGroups("they run", anyGroup)
	for _, id := range c.IDs() { // in the end no replica has read the backup itself
		before := c.Listed(id).Replica
		c.Stop(id)
		c.Wipe(id)
		c.Start(id)
		c.AwaitVoters(id)
		for name, total := range want {
			c.Eventually(fmt.Sprintf("member %d has the state of %s", id, name), func() bool {
				answer, _ := root.In(name).Query(c.Ctx, []byte("total"), client.StaleAt(c.Addresses[id-1]))
				return string(answer) == strconv.Itoa(total)
			})
		}
		root.AwaitGroups("the new replicas vote", func(g client.GroupInfo) bool { return len(g.Voters) == 3 })
		equal(t, c.Listed(id).Replica != before, true)
	}
	equal(t, fmt.Sprint(totalsIn(t, backUp(t, c, 1))), fmt.Sprint(want))
	equal(t, strings.Contains(c.Log(), "DIVERGENCE"), false)
}

func TestAGroupWithoutALeaderFailsABackupByName(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	root.Create("far", 3).Do("add 1")
	c.Stop(3)
	root.Do("add 1")
	asker := rpc.NewClient(nil)
	defer asker.Close()
	_, err := asker.Send(c.Ctx, http.MethodGet, c.Addresses[0], admin.BackupPath, nil)
	refused(t, err, "the group far has no leader")
	c.Start(3)
	equal(t, totalsIn(t, backUp(t, c, 1))["far"], 1)
}

func TestABackupThatIsNotReadKeepsNeitherAGroupFromBeingDroppedNorAMemberFromStopping(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 1, cluster.Config{})
	root := c.Dial()
	bulky := root.Create("bulky")
	for range 24 { // more than the sockets hold
		bulky.Do("add 0 " + strings.Repeat("x", 1<<19))
	}
	root.Create("dropped").Do("add 5")
	asker := rpc.NewClient(nil)
	defer asker.Close()
	begin := func() io.ReadCloser {
		body, err := asker.Send(c.Ctx, http.MethodGet, c.Addresses[0], admin.BackupPath, nil)
		equal(t, err, nil)
		t.Cleanup(func() { _ = body.Close() })
		return body
	}
	slow := begin()
	equal(t, root.Admin().DropGroup(c.Ctx, "dropped"), nil)
	equal(t, root.Create("dropped").Do("add 1"), "1")
	path := filepath.Join(t.TempDir(), "backup")
	_, err := backupfile.Save(c.Ctx, path, quietly, func(out io.Writer) error {
		_, err := io.Copy(out, slow)
		return err
	})
	equal(t, err, nil)
	equal(t, totalsIn(t, path)["dropped"], 5)
	c.Eventually("the dropped group is erased", func() bool { return stored(c, 1) == 2 })

	equal(t, root.Close(), nil)
	stalled := begin()
	c.Stop(1)
	if _, err := io.Copy(io.Discard, stalled); err == nil {
		t.Fatal("the backup was whole, so it held nothing as the member stopped")
	}
}
