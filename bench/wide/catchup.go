package wide

import (
	"context"
	"sync/atomic"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/rig"
)

// missedSizes stay near a quarter of the 256 MiB of log that is kept for a member
// that is behind, which leaves room for what is sent while it catches up.
var missedSizes = []int{200_000, 2_000_000}

// catchUp starts a follower that has missed that many messages, while the client
// sends burst after burst. It times until the follower is within two bursts.
func catchUp(ctx context.Context, t *trial, missed int) error {
	const burst = 10_000
	follower, g, err := leaveBehind(ctx, t, missed)
	if err != nil {
		return err
	}
	var answered atomic.Uint64
	answered.Store(g.Sent())
	took, err := t.timed(func() error {
		if err := t.Start(follower); err != nil {
			return err
		}
		return load.WhileWaiting(ctx, func() error {
			defer answered.Add(burst)
			return g.Burst(ctx, messageSize, burst)
		}, func(ctx context.Context) error {
			return rig.Poll(ctx, func() (bool, error) {
				goal := answered.Load() - 2*burst
				applied, err := t.Applied(ctx, t.Addresses[follower-1])
				return applied >= goal, err
			})
		})
	})
	if err != nil {
		return err
	}
	if err := t.AwaitReplicas(ctx, g.Sent()); err != nil {
		return err
	}
	if err := t.RequireWholeLog(ctx); err != nil {
		return err
	}
	t.recordTime("time", took)
	t.record("rate-meanwhile", float64(g.Sent()-uint64(missed))/took.Seconds(), report.MessagesPerSecond)
	return nil
}

// idleCatchUp is catchUp with no new messages to prompt the leader.
func idleCatchUp(ctx context.Context, t *trial, missed int) error {
	follower, g, err := leaveBehind(ctx, t, missed)
	if err != nil {
		return err
	}
	took, err := t.timed(func() error {
		if err := t.Start(follower); err != nil {
			return err
		}
		return t.AwaitReplicas(ctx, g.Sent())
	})
	if err != nil {
		return err
	}
	if err := t.RequireWholeLog(ctx); err != nil {
		return err
	}
	t.recordTime("time", took)
	return nil
}

// leaveBehind kills a follower, and sends the messages that it is to miss.
func leaveBehind(ctx context.Context, t *trial, missed int) (follower int, g *load.Generator, err error) {
	if err := t.AwaitReplicas(ctx, 0); err != nil {
		return 0, nil, err
	}
	follower, g = t.Leader()%rig.Members+1, load.NewGenerator(t)
	t.Kill(follower)
	return follower, g, g.Burst(ctx, messageSize, missed)
}
