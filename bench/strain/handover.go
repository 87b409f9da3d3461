package strain

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/rpc"
)

const (
	// gapAim is the longest pause that a rolling restart should cause.
	gapAim = 100 * time.Millisecond
	// calm is how long the load runs before each restart.
	calm = time.Second
	// pipelineWindow is the most that a pipeline sends with no reply.
	pipelineWindow = 128 << 10
)

// gapMeter is a subject that notes the longest time between replies.
type gapMeter struct {
	*target.Target

	longest atomic.Int64
}

func (m *gapMeter) Pipeline(handle func([]byte, error)) load.Pipeline {
	const clockEvery = 64 // replies, since reading the clock costs more than one does
	replies, last := 0, time.Now()
	return m.Target.Pipeline(func(reply []byte, err error) {
		if replies++; replies%clockEvery == 0 {
			now := time.Now()
			if gap := int64(now.Sub(last)); gap > m.longest.Load() {
				m.longest.Store(gap)
			}
			last = now
		}
		handle(reply, err)
	})
}

// during returns the longest gap that ends while run does.
func (m *gapMeter) during(run func() error) (time.Duration, error) {
	m.longest.Store(0)
	err := run()
	return time.Duration(m.longest.Load()).Round(time.Millisecond), err
}

// Handover restarts every member by SIGTERM, rounds times, at full load, and prints the
// longest gaps between replies. It fails if any call does.
func Handover(ctx context.Context, rounds int, out io.Writer) error {
	return withCrowd(ctx, target.EchoService, time.Duration(rounds)*time.Minute, func(c *crowd) error {
		meter := &gapMeter{Target: c.Target}
		var calls atomic.Uint64
		c.workers.Go(func() {
			if err := c.floodThrough(meter); err != nil {
				c.fail(err)
			}
		})
		c.repeat(func(session *client.Client) error {
			for ; !c.stopping.Load() && c.ctx.Err() == nil; calls.Add(1) {
				if _, err := session.Call(c.ctx, nil); err != nil {
					return fmt.Errorf("a call failed, after %d that did not: %w", calls.Load(), err)
				}
				c.sent.Add(1)
			}
			return nil
		})
		gaps, err := c.restartAll(meter, rounds)
		if err != nil {
			return err
		}
		if err := c.finish(); err != nil {
			return err
		}
		for _, kind := range []disturbance{undisturbed, followerRestart, leaderRestart} {
			if times := gaps[kind]; len(times) > 0 {
				fmt.Fprintf(out, "longest gap between replies with %s (runs: %d): median %v, most %v\n",
					kind, len(times), load.Percentile(times, 50), slices.Max(times))
			}
		}
		fmt.Fprintf(out, "the aim is under %v; none of %d calls and %d pipelined messages failed\n", gapAim, calls.Load(), c.sent.Load()-calls.Load())
		return nil
	})
}

type disturbance string

const (
	undisturbed     disturbance = "no restart"
	followerRestart disturbance = "a follower's restart"
	leaderRestart   disturbance = "the leader's restart"
)

func (c *crowd) restartAll(meter *gapMeter, rounds int) (map[disturbance][]time.Duration, error) {
	gaps := map[disturbance][]time.Duration{}
	for turn := range rounds * rig.Members {
		gap, err := meter.during(func() error { return rig.Sleep(c.ctx, calm) })
		if gaps[undisturbed] = append(gaps[undisturbed], gap); err != nil {
			return nil, err
		}
		id, kind := turn%rig.Members+1, followerRestart
		if id == c.Leader() {
			kind = leaderRestart
		}
		if gap, err = meter.during(func() error { return c.restart(id) }); err != nil {
			return nil, fmt.Errorf("restarting node %d: %w", id, err)
		}
		gaps[kind] = append(gaps[kind], gap)
	}
	return gaps, nil
}

// restart returns when the member is ready and the load's session is served, so any gap has ended.
func (c *crowd) restart(id int) error {
	c.Signal(syscall.SIGTERM, id)
	select {
	case <-c.Exited(id):
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
	if state := c.Wait(id); !state.Success() {
		return fmt.Errorf("it ended with %v", state)
	}
	if err := c.Start(id); err != nil {
		return err
	}
	probe, before := rpc.NewClient(nil), c.sent.Load()
	defer probe.Close()
	return rig.Poll(c.ctx, func() (bool, error) {
		body, err := probe.Send(c.ctx, http.MethodGet, c.Addresses[id-1], "/readyz", nil)
		if err != nil {
			return false, rig.Sleep(c.ctx, 10*time.Millisecond)
		}
		return c.sent.Load() > before+pipelineWindow, body.Close()
	})
}
