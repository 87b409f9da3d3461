package groups

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
)

const times report.Unit = "times"

// burnTimes is how long the same work took in three ways.
type burnTimes struct {
	live time.Duration
	// replay runs from the first message in any group to the last in any.
	replay time.Duration
	// restart runs from starting the process until every group has answered a new call.
	restart time.Duration
}

// replay gives the same work to one group and to two, and compares the times.
func (t *trial) replay(ctx context.Context) error {
	if t.plan.ReplayMessages < 2 {
		return errors.New("--replay-messages must be at least 2, for two groups to share them")
	}
	one, err := t.burnIn(ctx, 1)
	if err != nil {
		return err
	}
	two, err := t.burnIn(ctx, 2)
	if err != nil {
		return err
	}
	t.Record("speed-up/live", one.live.Seconds()/two.live.Seconds(), times)
	t.Record("speed-up/replay", one.replay.Seconds()/two.replay.Seconds(), times)
	t.Record("speed-up/restart", one.restart.Seconds()/two.restart.Seconds(), times)
	return nil
}

func (t *trial) burnIn(ctx context.Context, count int) (took burnTimes, err error) {
	err = t.withGroups(ctx, BurnerService, count, func([]*target.Target) error {
		began := time.Now()
		if err := t.inEach(ctx, func(ctx context.Context, i int, group *target.Target) error {
			return load.NewGenerator(group).Burst(ctx, messageSize, (t.plan.ReplayMessages+i)/count)
		}); err != nil {
			return err
		}
		took.live = time.Since(began)
		took.replay, took.restart, err = t.replayAll(ctx)
		return err
	})
	if err == nil {
		name := fmt.Sprintf("heavy-%d/", count)
		t.Record(name+"live", float64(t.plan.ReplayMessages)/took.live.Seconds(), report.MessagesPerSecond)
		t.RecordMillis(name+"replay", took.replay)
		t.RecordMillis(name+"restart", took.restart)
	}
	return took, err
}

// replayAll fails unless every group runs its whole log again, to the same digest.
func (t *trial) replayAll(ctx context.Context) (replay, restart time.Duration, err error) {
	before, after := make([]burn, len(t.names)), make([]burn, len(t.names))
	if err := t.inEach(ctx, func(ctx context.Context, i int, group *target.Target) (err error) {
		before[i], err = burnOf(ctx, group)
		return err
	}); err != nil {
		return 0, 0, err
	}
	// A commit index is stored with the next write. Without one, the last of the work would wait for the election.
	if err := t.callEach(ctx); err != nil {
		return 0, 0, err
	}
	restarted, err := t.crash()
	if err != nil {
		return 0, 0, err
	}
	if err := t.redial(ctx); err != nil {
		return 0, 0, err
	}
	restart = time.Since(restarted)
	err = t.inEach(ctx, func(ctx context.Context, i int, group *target.Target) (err error) {
		if after[i], err = burnOf(ctx, group); err != nil {
			return err
		}
		if after[i].Digest != before[i].Digest {
			return errors.New("its digest differs after the replay")
		}
		return group.RequireWholeLog(ctx)
	})
	began, ended := int64(math.MaxInt64), int64(0)
	for _, b := range after {
		began, ended = min(began, b.Began), max(ended, b.Ended)
	}
	return time.Duration(ended - began), restart, err
}
