package cluster_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestAWipedSoleFounderNeverRunsASecondCluster(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	startAlone := func() *cluster.Node {
		config := nodes.Configs[0]
		config.Dir, config.Members = t.TempDir(), map[uint64]string{1: nodes.Addresses[0]}
		node, err := cluster.Start(nodes.Ctx, config, nodes.NewService)
		testnodes.Equal(t, err, nil)
		t.Cleanup(func() { _ = node.Close() })
		return node
	}
	founder := startAlone()
	nodes.Dial().Do("add 7")
	caller := rpc.NewClient(nil)
	defer caller.Close()
	for id := 2; id <= 3; id++ {
		_, err := admin.ChangeMembers.Call(nodes.Ctx, caller, nodes.Addresses[0], manage.Change{Action: manage.Add, Member: uint64(id), Address: nodes.Addresses[id-1]})
		testnodes.Equal(t, err, nil)
	}
	nodes.Start(2, 3)
	nodes.Eventually("all vote, and the founder warns of its list", func() bool {
		status := nodes.Status(1)
		return status.Roster.Voters() == 3 && strings.Contains(strings.Join(status.Alarms, ""), "names only itself")
	})
	testnodes.Equal(t, founder.Close(), nil)

	wiped := startAlone()
	nodes.Eventually("it rejoins or, if it was called too late, stops", func() bool {
		status := nodes.Status(1)
		return status.Running && status.ClusterID == nodes.Status(2).ClusterID || wiped.Err() != nil
	})
	testnodes.Equal(t, nodes.Dial().Ask("total"), "7")
}
