package cluster_test

import (
	"strconv"
	"testing"

	"github.com/lockstep/lockstep/client"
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
