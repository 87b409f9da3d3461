package cluster_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// withClock starts a cluster whose clocks are all ahead by as much as the test says.
func withClock(t *testing.T) (*testnodes.Cluster, *atomic.Int64) {
	t.Helper()
	nodes, ahead := testnodes.New(t, 3, cluster.Config{}), new(atomic.Int64)
	for i := range nodes.Configs {
		nodes.Configs[i].SetClock(func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) })
	}
	nodes.Start(nodes.IDs()...)
	return nodes, ahead
}

// Each timer adds to a digit of its own, so the total shows how often each has fired.

func TestTimersFromASnapshotAndThoseScheduledAtOnceEachFireOnce(t *testing.T) {
	t.Parallel()
	nodes, ahead := withClock(t)
	a := newTally(t, nodes)
	a.client.Do("timer 1h add 10; timer 3h add 100")
	nodes.Stop(nodes.IDs()...)
	ahead.Store(int64(2 * time.Hour))
	nodes.Start(nodes.IDs()...)
	testnodes.Equal(t, a.client.Do("timer 0s add 1000; timer 1h add 10000; add 0"), "10")

	nodes.Stop(nodes.IDs()...)
	ahead.Store(int64(4 * time.Hour))
	nodes.Start(nodes.IDs()...)
	a.total = 11110
	a.awaitRecovery()
	testnodes.Equal(t, nodes.Status(1).Timers, 0)
}

func TestTimersScheduledWhileAFollowerIsDownFireOnceWhenItLeads(t *testing.T) {
	t.Parallel()
	nodes, ahead := withClock(t)
	a := newTally(t, nodes)
	a.client.Do("timer 1h add 10")
	a.awaitRecovery()
	nodes.Stop(3)
	a.client.Do("timer 0s add 100; timer 1h add 1000")
	nodes.Start(3)
	a.total += 100
	a.awaitRecovery()
	lead(t, nodes, 3)
	ahead.Store(int64(2 * time.Hour))
	nodes.Eventually("the timers fire", func() bool { return nodes.Status(3).Timers == 0 })
	a.total += 1010
	a.awaitRecovery()
}
