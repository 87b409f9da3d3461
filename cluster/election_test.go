package cluster_test

import (
	"sync"
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
)

// Member 2 has the longest log, so only it can win, and it has applied none of the last calls.
func TestTheOnlyFollowerThatCanWinLeadsOnceItHasAppliedItsBacklog(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	var gate sync.RWMutex
	nodes.Start(1, 3)
	nodes.NewService = func() service.ClusteredService { return &gated{gate: &gate} }
	nodes.Start(2)
	nodes.NewService = func() service.ClusteredService { return &gated{gate: new(sync.RWMutex)} }
	a := newTally(t, nodes)
	a.awaitRecovery()
	lead(t, nodes, 1)
	nodes.Stop(3)

	gate.Lock()
	open := sync.OnceFunc(gate.Unlock)
	defer open()
	a.add(50, 0)
	nodes.Stop(1)
	nodes.Start(3)
	open()
	a.add(1, 0)
	testnodes.Equal(t, nodes.Leader(), 2)
	nodes.Start(1)
	a.awaitRecovery()
}
