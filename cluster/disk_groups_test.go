package cluster_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// inNewGroup returns a tally of a new group, on these members or on all.
func (a *tally) inNewGroup(name string, members ...uint64) *tally {
	a.t.Helper()
	return &tally{t: a.t, nodes: a.nodes, client: a.client.Create(name, members...)}
}

func TestFullDisksRefuseAGroupsMessagesAcrossARestartAndLoseNone(t *testing.T) {
	t.Parallel()
	nodes, disks := onSmallDisks(t, 3, 3, 1<<20)
	main := newTally(t, nodes)
	a := main.inNewGroup("a")
	main.add(2, 0)
	a.add(3, 0)
	a.awaitRecovery() // so that every member has the group
	main.awaitRecovery()
	for id, disk := range disks {
		disk.Fill(0)
		awaitAlarm(nodes, id, "the disk is nearly full")
	}
	a.awaitRefusal()
	nodes.Stop(nodes.IDs()...)
	nodes.Start(nodes.IDs()...)
	a.awaitRefusal()
	for _, disk := range disks {
		disk.Free()
	}
	a.awaitRecovery()
	main.awaitRecovery()
}

func TestOneFullDiskRefusesOnlyTheGroupThatNeedsItAndOutlastsChangesOfGroups(t *testing.T) {
	t.Parallel()
	nodes, disks := onSmallDisks(t, 3, 1, 1<<20)
	main := newTally(t, nodes)
	own, wide := main.inNewGroup("own", 1), main.inNewGroup("wide")
	main.inNewGroup("dropped").awaitRecovery()
	own.add(3, 0)
	disks[1].Fill(0)
	nodes.Eventually("member 1 stores no more of the log", func() bool { return nodes.Status(1).Disk.Free < fullRoom })
	own.awaitRefusal()
	for _, a := range []*tally{main, wide} {
		nodes.Eventually("a member with room leads", func() bool { return a.try(0) == nil })
	}

	// Member 1 is told of each change, and cannot store it.
	testnodes.Equal(t, main.client.Admin().DropGroup(nodes.Ctx, "dropped"), nil)
	late := main.inNewGroup("late")
	late.add(2, 0)
	testnodes.Equal(t, nodes.Status(1).Running, true)
	testnodes.Equal(t, own.client.Ask("total", client.Stale()), "3")

	disks[1].Free()
	nodes.Eventually("messages are taken", func() bool { return own.try(0) == nil })
	testnodes.Equal(t, own.client.Ask("total"), strconv.Itoa(own.total))
	for _, a := range []*tally{main, wide, late} {
		a.awaitRecovery()
	}
	nodes.Eventually("the dropped group has left", func() bool {
		_, kept := nodes.Status(1).Groups["dropped"]
		return !kept
	})
}

// The entry fits in the log's file, and comes before the member has looked at its disk.
func TestAChangeOfGroupsJustAsADiskFillsStopsNoMember(t *testing.T) {
	t.Parallel()
	nodes, disks := onSmallDisks(t, 3, 1, 1<<20)
	_, err := nodes.Admin(admin.TransferLeader, admin.Target{Member: 2})
	testnodes.Equal(t, err, nil)
	main := newTally(t, nodes)
	main.inNewGroup("dropped", 2)
	before := nodes.Status(1).CatalogVersion
	disks[1].Fill(0)
	testnodes.Equal(t, main.client.Admin().DropGroup(nodes.Ctx, "dropped"), nil)
	awaitAlarm(nodes, 1, "the disk is nearly full")
	nodes.Stop(1)
	nodes.Start(1)
	disks[1].Free()
	main.awaitRecovery()
	nodes.Eventually("it hears of the change", func() bool { return nodes.Status(1).CatalogVersion > before })
}

func TestFullDisksOfVotersThatAreLeavingStillRefuseMessages(t *testing.T) {
	t.Parallel()
	nodes, disks := onSmallDisks(t, 5, 2, 1<<20)
	main := newTally(t, nodes)
	a := main.inNewGroup("a", 1, 2, 3)
	_, err := nodes.Admin(manage.With(admin.TransferLeader, manage.GroupQuery, "a"), admin.Target{Member: 3})
	testnodes.Equal(t, err, nil)
	a.add(1, 0)
	for id, disk := range disks {
		disk.Fill(fullRoom)
		awaitAlarm(nodes, id, "the disk is nearly full")
	}
	a.awaitRefusal()
	testnodes.Equal(t, main.client.Admin().PlaceGroup(nodes.Ctx, "a", client.Placement{Members: []uint64{3}}), nil)
	// A leader renews its notice to clients a few times a second.
	for start := time.Now(); time.Since(start) < time.Second; time.Sleep(50 * time.Millisecond) {
		a.awaitRefusal()
	}
	for _, disk := range disks {
		disk.Free()
	}
	nodes.Eventually("messages are taken", func() bool { return a.try(0) == nil })
}
