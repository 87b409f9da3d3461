package cluster_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// compacted returns a cluster led by member 1, in which no member has the start of the log.
func compacted(t *testing.T) (*testnodes.Cluster, *tally) {
	t.Helper()
	nodes := testnodes.Run(t, 3, cluster.Config{SnapshotAfter: 16 << 10})
	a := newTally(t, nodes)
	for range 6 { // more than are kept for a member that is behind
		before := latestSnapshot(nodes.Configs[0].Dir)
		nodes.Eventually("member 1 takes a snapshot", func() bool {
			a.add(1, 16<<10)
			return latestSnapshot(nodes.Configs[0].Dir) > before
		})
	}
	a.awaitRecovery()
	lead(t, nodes, 1)
	return nodes, a
}

func lead(t *testing.T, nodes *testnodes.Cluster, id uint64) {
	t.Helper()
	nodes.AwaitVoters(int(id))
	_, err := nodes.Admin(admin.TransferLeader, admin.Target{Member: id})
	testnodes.Equal(t, err, nil)
}

func TestAWipedFollowerRejoinsAfterCompaction(t *testing.T) {
	t.Parallel()
	nodes, a := compacted(t)
	nodes.Stop(2)
	nodes.Wipe(2)
	nodes.Start(2)
	nodes.AwaitVoters(2)
	a.awaitRecovery()
	nodes.Stop(1)
	a.add(1, 0)
}

// If the wiped member voted, the one that is behind would lead, and an acknowledged call would be lost.
func TestAWipedMemberDoesNotElectOneThatIsBehind(t *testing.T) {
	t.Parallel()
	nodes, a := compacted(t)
	nodes.Stop(3)
	a.add(1, 0)
	nodes.Stop(2, 1)
	nodes.Wipe(2)
	nodes.Start(2, 3)
	nodes.Eventually("it has waited, and says for what", func() bool { return strings.Contains(nodes.Log(), "once a majority of the voters is up") })
	testnodes.Equal(t, nodes.Status(2).Running, false)
	testnodes.Equal(t, nodes.Status(3).Leader, 0)

	nodes.Start(1)
	nodes.AwaitVoters(2)
	a.awaitRecovery()
}

func TestTwoWipedMembersRefuseAndNameTheWayToRecover(t *testing.T) {
	t.Parallel()
	nodes, a := compacted(t)
	total := a.client.Ask("total")
	nodes.Stop(2, 3)
	nodes.Wipe(2, 3)
	nodes.Start(2, 3)
	for _, id := range nodes.IDs() {
		awaitAlarm(nodes, id, "run 'lockstep recover'")
	}
	testnodes.Equal(t, nodes.Status(2).Running || nodes.Status(3).Running, false)
	testnodes.Equal(t, a.client.Ask("total", client.StaleAt(nodes.Addresses[0])), total)
}
