package cluster_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

func TestTheServiceStartsOnceAndItsLogIsSilentInReplay(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	c := nodes.Dial()
	c.Do("snapshots fail; log said once") // with no snapshot, a restart replays
	c.Do("add 1")
	nodes.Stop(1)
	nodes.Start(1)
	c.Do("log said later")
	testnodes.Equal(t, strings.Count(c.Ask("trace"), "start"), 1)
	testnodes.Equal(t, strings.Count(nodes.Log(), "said once"), 1)
	testnodes.Equal(t, strings.Count(nodes.Log(), "said later"), 1)
}

func TestAnIdleClusterWritesNothingButItsTimers(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	c := nodes.Dial()
	stream := c.Follow("t")
	c.Do("timer 2s publish t fired; timer 1h add 1")
	before := nodes.Status(1).Applied
	testnodes.Equal(t, c.Next(stream), "fired")
	// One entry acknowledges the reply, one fires the timer, and one may acknowledge its event.
	if entries := nodes.Status(1).Applied - before; entries > 3 {
		t.Fatalf("%d entries were written", entries)
	}
}

func TestALeaderWhoseClockJumpsStampsNothingAndHandsOver(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	var wrong atomic.Int64
	for i := range nodes.Configs {
		nodes.Configs[i].SetClock(func() time.Time {
			if wrong.Load() == int64(i+1) {
				return time.Now().AddDate(10, 0, 0)
			}
			return time.Now()
		})
	}
	nodes.Start(nodes.IDs()...)
	c := nodes.Dial()
	c.Do("timer 1h add 1")
	leader := nodes.Leader()
	wrong.Store(int64(leader))

	stamp, err := time.Parse(time.RFC3339Nano, c.Do("time"))
	if err != nil || stamp.After(time.Now()) || c.Ask("total") != "0" {
		t.Fatalf("cluster time is %v: %v", stamp, err)
	}
	if alarms := nodes.Status(leader).Alarms; c.Leader() == nodes.Addresses[leader-1] || !strings.Contains(strings.Join(alarms, ""), "clock") {
		t.Fatalf("%s leads, and member %d has the alarms %q", c.Leader(), leader, alarms)
	}
}

func TestALeaderTaskFollowsTheLeaderAndIsRestartedAfterAPanic(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	var starts, ready, running atomic.Int64
	nodes.Options = []cluster.Option{cluster.WithLeaderTask(func(ctx context.Context, c *client.Client) error {
		if starts.Add(1) == 1 {
			panic("the first start fails")
		}
		running.Add(1)
		defer running.Add(-1)
		_, work, err := c.Watch(ctx, "private", nil)
		for ready.Add(1); err == nil; {
			var job, isTask []byte
			if job, err = work.Next(ctx); err == nil {
				isTask, _ = c.Query(ctx, []byte("task"))
				_, err = c.Call(ctx, []byte("publish done "+string(job)+" "+string(isTask)))
			}
		}
		return err
	})}
	nodes.Start(nodes.IDs()...)
	c := nodes.Dial()
	done := c.Follow("done")
	testnodes.Equal(t, c.Do("task")+" "+c.Ask("task"), "false false")

	for round, job := range []string{"first", "second"} {
		nodes.Eventually("a task is watching", func() bool { return ready.Load() > int64(round) && running.Load() == 1 })
		c.Do("publish private " + job)
		testnodes.Equal(t, c.Next(done), job+" true")
		if round == 0 {
			nodes.Stop(nodes.Leader())
		}
	}
	if !strings.Contains(nodes.Log(), "the first start fails") {
		t.Fatal("the task's error was not logged")
	}
}

func TestAQueryOnAnIdleClusterSeesFreshTimeAndEveryDueTimer(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 1, cluster.Config{})
	var ahead atomic.Int64
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	nodes.Configs[0].SetClock(func() time.Time { return start.Add(time.Duration(ahead.Load())) })
	nodes.Start(1)
	c := nodes.Dial()
	c.Do("timers 10000 add 1")
	testnodes.Equal(t, c.Ask("total"), "0")
	ahead.Store(int64(time.Second))
	testnodes.Equal(t, c.Ask("total"), "10000")
	ahead.Store(int64(time.Hour))
	testnodes.Equal(t, c.Ask("time"), "2030-01-01T01:00:00Z")
}

// gated is a service that stands still while its gate is shut.
type gated struct {
	testservice.Script

	gate *sync.RWMutex
}

func (g *gated) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	g.gate.RLock()
	defer g.gate.RUnlock()
	return g.Script.OnSessionMessage(c, s, msg)
}

func TestSlowFollowersSlowTheSendersAndFailOverSoon(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	var gates [3]sync.RWMutex
	for _, id := range nodes.IDs() {
		nodes.NewService = func() service.ClusteredService { return &gated{gate: &gates[id-1]} }
		nodes.Start(id)
	}
	c, leader := nodes.Dial(), nodes.Leader()
	followers := []*sync.RWMutex{&gates[leader%3], &gates[(leader+1)%3]}
	followers[0].Lock()
	followers[1].Lock()
	answered, padded := 0, []byte("add 1 "+strings.Repeat("x", 1<<20-6))
	var err error
	for ; err == nil && answered < 40; answered++ {
		ctx, cancel := context.WithTimeout(nodes.Ctx, time.Second)
		_, err = c.Call(ctx, padded)
		cancel()
	}
	followers[0].Unlock()
	followers[1].Unlock()
	if err == nil {
		t.Fatalf("%d MiB were committed that no follower had applied", answered)
	}
	nodes.Stop(leader)
	if total, _ := strconv.Atoi(c.Do("add 0")); total < answered-1 || total > answered {
		t.Fatalf("%d of %d calls were applied", total, answered)
	}
}

func TestAMissingMemberIsNamedAndAWrongListDoesNoHarm(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	nodes.Eventually("member 3 has started", func() bool { return nodes.Status(3).Applied > 0 })
	nodes.Stop(3)
	nodes.Eventually("its absence is logged", func() bool { return strings.Contains(nodes.Log(), "member 3 cannot be reached at") })
	nodes.Addresses[0], nodes.Addresses[1] = nodes.Addresses[1], nodes.Addresses[0]
	nodes.Start(3)
	nodes.Eventually("it finds the others where they were", func() bool {
		status := nodes.Status(3)
		return status.Leader != 0 && len(status.Alarms) == 0
	})
}

func TestAMemberThatRaftHasRemovedAsksToBeRestartedIfTheOthersHaveNoLeader(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	nodes.Start(2, 3)
	leaver, err := nodes.TryStart(1)
	testnodes.Equal(t, err, nil)
	defer func() { _ = leaver.Close() }()
	nodes.AwaitVoters(nodes.IDs()...)
	nodes.Eventually("the leader has removed itself", func() bool {
		_, _ = nodes.Admin(admin.TransferLeader, admin.Target{Member: 1}) // the next try tells
		return leaver.RemoveOwnReplica(nodes.Ctx)
	})
	nodes.Stop(2, 3)
	nodes.Eventually("it stops", func() bool { return leaver.Err() != nil })
	if !strings.Contains(leaver.Err().Error(), "start it again on the same directory") {
		t.Fatal(leaver.Err())
	}
}
