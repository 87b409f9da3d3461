package cluster_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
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
	if alarms := nodes.Status(leader).Alarms; c.Leader() == nodes.Addresses[leader-1] || len(alarms) != 1 {
		t.Fatalf("%s leads, and member %d has the alarms %q", c.Leader(), leader, alarms)
	}
}

func TestALeaderTaskFollowsTheLeaderAndIsRestartedAfterAnError(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	var starts, ready, running atomic.Int64
	nodes.Options = []cluster.Option{cluster.WithLeaderTask(func(ctx context.Context, c *client.Client) error {
		if starts.Add(1) == 1 {
			return errors.New("the first start fails")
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
