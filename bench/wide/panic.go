package wide

import (
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/service"
)

// panics grows a state of that many MiB, and measures what a panic costs another
// session, with a short and a long log since the last snapshot.
func panics(ctx context.Context, t *trial, mebibytes int) error {
	// loggedSize allows for a message's share of the framing. The long log must stay
	// under 32 MiB, where the next snapshot can come due.
	const loggedSize = messageSize + 8
	if err := t.openSessions(ctx, 1); err != nil {
		return err
	}
	for range mebibytes {
		if err := callEcho(ctx, t.Client, []byte(target.GrowMessage)); err != nil {
			return err
		}
	}
	g, calls := load.NewGenerator(t), uint64(mebibytes)
	for _, logMiB := range []int{3, 30} {
		if err := t.RestartFromSnapshots(ctx, g.Sent()+calls); err != nil {
			return err
		}
		messages := logMiB << 20 / loggedSize
		if err := g.Burst(ctx, messageSize, messages); err != nil {
			return err
		}
		if err := t.requireSinceSnapshot(ctx, g.Sent()+calls, uint64(messages)); err != nil {
			return err
		}
		pause, made, err := t.pauseOfPanic(ctx)
		if err != nil {
			return err
		}
		calls += made
		t.recordTime(fmt.Sprintf("pause-%dMiB-log", logMiB), pause)
	}
	return t.AwaitReplicas(ctx, g.Sent()+calls)
}

// requireSinceSnapshot waits for the replicas to reach count, and fails unless
// each has exactly that many messages after its last snapshot.
func (t *trial) requireSinceSnapshot(ctx context.Context, count, messages uint64) error {
	if err := t.AwaitReplicas(ctx, count); err != nil {
		return err
	}
	tallies, err := t.Tallies(ctx)
	if err != nil {
		return err
	}
	for i, tally := range tallies {
		if tally.Callbacks != messages || tally.Snapshots > 0 {
			return fmt.Errorf("node %d does not have %d messages since its last snapshot: %+v", i+1, messages, tally)
		}
	}
	return nil
}

// pauseOfPanic returns the slowest of the lone calls that another session makes
// until the sender learns of its panic, and how many calls it made.
func (t *trial) pauseOfPanic(ctx context.Context) (pause time.Duration, calls uint64, err error) {
	call := func() error {
		calls++
		return callEcho(ctx, t.sessions[0], nil)
	}
	if err := call(); err != nil { // so that reconnecting is not timed
		return 0, 0, err
	}
	err = t.Measure(func() error {
		return load.WhileWaiting(ctx, func() error {
			sent := time.Now()
			defer func() { pause = max(pause, time.Since(sent)) }()
			return call()
		}, func(ctx context.Context) error {
			switch _, err := t.Client.Call(ctx, []byte(target.PanicMessage)); {
			case err == nil:
				return errWrongReply
			case service.CodeOf(err) != service.CodePanic:
				return err
			}
			return nil
		})
	})
	return pause, calls, err
}
