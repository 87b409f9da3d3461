package cluster_test

import (
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestAJoinerRestartedAroundItsPromotionEndsAVoter(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	a := newTally(t, nodes)
	a.add(3, 0)
	joiner := nodes.Add(true) // as a standby it stays short of its promotion
	restart := func() {
		nodes.Stop(joiner)
		a.add(1, 0)
		nodes.Start(joiner)
	}
	nodes.Start(joiner)
	restart()
	nodes.Eventually("it follows the log", func() bool { return nodes.Status(joiner).Position > 0 })
	restart()
	testnodes.Equal(t, nodes.Listed(joiner).Voter, false)

	_, err := nodes.Admin(admin.ChangeMembers, manage.Change{Action: manage.Add, Member: uint64(joiner), Address: nodes.Addresses[joiner-1]})
	testnodes.Equal(t, err, nil)
	restart() // the promotion is under way
	nodes.AwaitVoters(joiner)
	restart()
	nodes.AwaitVoters(joiner)
	a.awaitRecovery()

	lead(t, nodes, uint64(joiner))
	nodes.Stop(1) // three of four are a majority only with its vote
	a.add(1, 0)
}
