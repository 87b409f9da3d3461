package grouptest

import (
	"context"
	"errors"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

func pinned(members ...uint64) client.Placement { return client.Placement{Members: members} }

func TestACallForTwoReplicasIsNotSatisfiedByAGroupThatShrankToOne(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 2, cluster.Config{})
	root := c.Dial()
	a := root.Create("a", 1, 2)
	_, err := c.Admin(manage.With(admin.Suspend, manage.GroupQuery, "a"), rpc.None{})
	equal(t, err, nil)
	done := make(chan error)
	go func() {
		_, err := a.Call(c.Ctx, []byte("add 1"), client.WithReplicas(2))
		done <- err
	}()
	equal(t, root.Admin().PlaceGroup(c.Ctx, "a", pinned(1)), nil)
	root.AwaitGroups("it has shrunk", on(1))
	_, err = c.Admin(manage.With(admin.Resume, manage.GroupQuery, "a"), rpc.None{})
	equal(t, err, nil)
	if err := <-done; !errors.Is(err, client.ErrCommitted) && !errors.Is(err, client.ErrTooFewReplicas) {
		t.Fatal(err)
	}
}

type versioned struct {
	testservice.Script

	highest uint32
}

func (v *versioned) Versions() (lowest, highest uint32) { return 1, v.highest }

func TestANewGroupTakesNoStepOfAnUpgrade(t *testing.T) {
	t.Parallel()
	c := testnodes.New(t, 2, cluster.Config{})
	start := func(id int, highest uint32) {
		c.NewService = func() service.ClusteredService { return &versioned{highest: highest} }
		c.Options = []cluster.Option{cluster.WithGroupKind("k", func(string) service.ClusteredService { return &versioned{highest: highest} })}
		c.Start(id)
	}
	start(1, 2)
	start(2, 1)
	root := c.Dial()
	version := func(name, kind string) uint32 {
		equal(t, root.Admin().CreateGroup(c.Ctx, name, kind, pinned(1)), nil)
		root.In(name)
		return c.Status(1).Groups[name].Version
	}
	equal(t, version("a", "k"), 1)
	c.Stop(2)
	start(2, 2)
	equal(t, version("b", "k")+version("c", ""), 2)
	_, err := c.Admin(manage.With(admin.Upgrade, manage.GroupQuery, "a"), admin.Version{})
	equal(t, err, nil)
	c.Eventually("a later group has the new version", func() bool {
		defer func() { equal(t, root.Admin().DropGroup(c.Ctx, "d"), nil) }()
		return version("d", "k") == 2
	})
}

func TestAMemberThatIsDownStaysWhileAGroupNeedsItAndALateDropSparesANewerGroup(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	root.Create("pair", 2, 3)
	id, err := c.Admin(manage.GroupID, manage.GroupSpec{Name: "pair"})
	equal(t, err, nil)
	c.Stop(3)
	refused(t, root.Admin().RemoveMember(c.Ctx, 3), "no majority without it: pair")
	equal(t, root.Admin().DropGroup(c.Ctx, "pair"), nil)
	equal(t, root.Admin().RemoveMember(c.Ctx, 3), nil)

	root.Create("pair", 1, 2).Do("add 1")
	_, err = c.Admin(manage.DropGroup, manage.GroupSpec{Name: "pair", ID: id})
	equal(t, err, nil)
	equal(t, len(root.AwaitGroups("it runs", on(1, 2))), 1)
}

func TestARemovedReplicaRunsAgainUntilTheCatalogHasRecordedItsRemoval(t *testing.T) {
	t.Parallel()
	stuck, release := context.WithCancel(t.Context())
	defer release()
	entered := make(chan struct{}, 10)
	c := testnodes.New(t, 3, cluster.Config{})
	c.NewService = func() service.ClusteredService {
		return &gated{entered: func() { entered <- struct{}{} }, gate: stuck.Done()}
	}
	c.Start(c.IDs()...)
	root := c.Dial()
	a := root.Create("a")
	for _, name := range []string{"b", "c", "d", "e"} { // one shares a's connection, and its traffic brings member 3 word of its removal
		equal(t, root.Admin().CreateGroup(c.Ctx, name, "", client.Placement{}), nil)
	}
	for _, name := range []string{"a", "e"} {
		_, err := c.Admin(manage.With(admin.TransferLeader, manage.GroupQuery, name), admin.Target{Member: 1})
		equal(t, err, nil)
	}
	c.Stop(2)
	a.Do("add 7", client.WithLiveReplicas()) // once the leader has missed that member, the removal must wait
	equal(t, root.Admin().PlaceGroup(c.Ctx, "a", pinned(1, 2)), nil)
	go func() { _, _ = root.Call(c.Ctx, []byte("wait")) }() // and this holds up its recording
	<-entered
	<-entered
	c.Start(2)
	term := func() uint64 {
		status := c.Status(3)
		return status.Group("a").Term
	}
	c.Eventually("Raft has stopped it", func() bool { return term() == 0 })
	c.Eventually("it runs again", func() bool { return term() != 0 })
	release()
	c.Eventually("it is erased", func() bool { return stored(c, 3) == 4 })
	equal(t, root.In("a").Ask("total"), "7")
}
