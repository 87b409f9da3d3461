package wide

import (
	"cmp"
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replay"
)

// offlineReplay sends count messages, and replays a follower's directory as the
// replay command does. The time includes opening the log.
func offlineReplay(ctx context.Context, t *trial, count int) error {
	if err := cmp.Or(load.NewGenerator(t).Burst(ctx, messageSize, count), t.AwaitReplicas(ctx, uint64(count))); err != nil {
		return err
	}
	follower := t.Leader()%len(t.Addresses) + 1
	t.Kill(follower)
	started := time.Now()
	store, err := replay.Open(t.Dir(follower))
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	source := store.Groups[0]
	result, err := replay.Run(ctx, source, source.Last, rebuild.Config{NewService: target.EchoService.New, Log: zerolog.Nop()}, nil)
	if err != nil {
		return err
	}
	t.record("rate", float64(result.Machine.Position()-result.Start)/time.Since(started).Seconds(), report.MessagesPerSecond)
	return cmp.Or(result.Mismatch(), t.Start(follower))
}
