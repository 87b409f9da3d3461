package grouptest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

func TestAReplicaThatDivergesIsFencedAndHealedWithinItsGroup(t *testing.T) {
	t.Parallel()
	c := testnodes.New(t, 3, cluster.Config{})
	for id, total := range []int{0, 0, 100} {
		c.Options = []cluster.Option{cluster.WithGroupKind("odd", func(string) service.ClusteredService { return &testservice.Script{Total: total} })}
		c.Start(id + 1)
	}
	root := c.Dial()
	equal(t, root.Admin().CreateGroup(c.Ctx, "a", "odd", client.Placement{}), nil)
	_, err := c.Admin(manage.With(admin.TransferLeader, manage.GroupQuery, "a"), admin.Target{Member: 1})
	equal(t, err, nil)
	equal(t, root.In("a").Do("add 1"), "1")
	c.Eventually("it has been fenced and healed", func() bool {
		status := c.Status(3)
		return status.Group("a").Incident != nil && !status.Group("a").Fenced
	})
	equal(t, root.In("a").Ask("total", client.StaleAt(c.Addresses[2])), "1")
	equal(t, c.Status(3).Incident, nil)
}

// gated stands still in the message "wait" until its gate opens.
type gated struct {
	testservice.Script

	entered func()
	gate    <-chan struct{}
}

func (g *gated) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	if string(msg) != "wait" {
		return g.Script.OnSessionMessage(c, s, msg)
	}
	g.entered()
	<-g.gate
	return nil, nil
}

func TestGroupsApplyInParallelAndOneThatStandsStillHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	ctx, open := context.WithCancel(t.Context())
	defer open()
	var inside, callers sync.WaitGroup
	c := testnodes.New(t, 1, cluster.Config{})
	c.NewService = func() service.ClusteredService { return &gated{entered: inside.Done, gate: ctx.Done()} }
	c.Start(1)
	root := c.Dial()
	for _, name := range []string{"a", "b"} {
		session := root.Create(name)
		inside.Add(1)
		callers.Go(func() { _, _ = session.Call(c.Ctx, []byte("wait")) }) // only its start matters
	}
	inside.Wait()
	equal(t, root.Create("c").Do("add 1")+root.Do("add 2"), "12")
	equal(t, root.Admin().DropGroup(c.Ctx, "b"), nil)
	open()
	callers.Wait()
	c.Eventually("the dropped one is erased", func() bool { return stored(c, 1) == 2 })
}

func TestSessionsWithAGroupGoOnWhileTheDefaultGroupHasNoMajority(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	a := c.Dial().Create("a", 1)
	c.Stop(2, 3)
	equal(t, a.Do("add 1")+a.Ask("total"), "11")
	c.Start(2)
}

func TestAMemberWithADamagedGroupHealsOnlyIfEachOfItsGroupsCanDoWithoutIt(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	root.Create("shared").Do("add 7", client.WithLiveReplicas())
	root.Create("alone", 3).Do("add 1")
	c.Stop(3)
	files, _ := filepath.Glob(filepath.Join(c.Configs[2].Dir, "raft", "snapshots", "*", "*", "snapshot-part-2", "*", "*", "*.gbsnap"))
	equal(t, len(files), 1)
	sound, err := os.ReadFile(files[0])
	equal(t, errors.Join(err, os.Remove(files[0])), nil)
	_, err = c.TryStart(3)
	refused(t, err, "group shared: ")
	refused(t, err, "the group alone has no majority without it")

	equal(t, os.WriteFile(files[0], sound, 0o600), nil)
	c.Start(3)
	equal(t, root.Admin().PlaceGroup(c.Ctx, "alone", client.Placement{}), nil)
	root.AwaitGroups("both are everywhere", on(1, 2, 3))
	c.Stop(3)
	equal(t, os.RemoveAll(filepath.Dir(filepath.Dir(filepath.Dir(files[0])))), nil)
	c.Start(3)
	c.Eventually("it has both again", func() bool {
		status := c.Status(3)
		return status.Group("shared").Position > 0 && status.Group("alone").Position > 0
	})
	equal(t, fmt.Sprint(root.In("shared").Ask("total"), root.In("alone").Ask("total"), strings.Contains(c.Log(), "set aside")), "71true")
}

func TestAMemberWhoseDefaultGroupStandsStillServesAndDropsItsOtherGroups(t *testing.T) {
	t.Parallel()
	flowing := make(chan struct{})
	stuck, release := context.WithCancel(t.Context())
	defer release()
	close(flowing)
	c := testnodes.New(t, 3, cluster.Config{})
	for id, gate := range []<-chan struct{}{stuck.Done(), flowing, flowing} {
		c.NewService = func() service.ClusteredService { return &gated{entered: func() {}, gate: gate} }
		c.Start(id + 1)
	}
	root := c.Dial()
	_, err := c.Admin(admin.TransferLeader, admin.Target{Member: 2})
	equal(t, err, nil)
	root.Do("wait")
	root.Create("a", 1).Do("add 1")
	old := c.Dial(client.WithGroup("a"))
	equal(t, old.Do("add 1"), "2")
	equal(t, root.Admin().DropGroup(c.Ctx, "a"), nil)
	<-old.Done()
	equal(t, errors.Is(old.Err(), client.ErrNoGroup), true)
}

func TestAServiceThatCannotBeMadeStopsNoMember(t *testing.T) {
	t.Parallel()
	c := testnodes.New(t, 3, cluster.Config{})
	for id, also := range []string{"none", "none", "odd"} {
		c.Options = []cluster.Option{cluster.WithGroupKind("picky", func(group string) service.ClusteredService {
			if group == "bad" || group == also {
				panic("not that one")
			}
			return testservice.New()
		})}
		c.Start(id + 1)
	}
	root := c.Dial()
	_, err := c.Admin(admin.TransferLeader, admin.Target{Member: 1})
	equal(t, err, nil)
	refused(t, root.Admin().CreateGroup(c.Ctx, "bad", "picky", client.Placement{}), "panicked: not that one")
	equal(t, root.Admin().CreateGroup(c.Ctx, "odd", "picky", client.Placement{}), nil)
	equal(t, root.In("odd").Do("add 1"), "1")
	c.Eventually("the member says so", func() bool { return strings.Contains(fmt.Sprint(c.Status(3).Alarms), "panicked: not that one") })
}
