package groups

import (
	"context"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
)

// replicas times a lone call that waits for more and more of a group's replicas.
func (t *trial) replicas(ctx context.Context) error {
	return t.withGroups(ctx, target.EchoService, 1, func(groups []*target.Target) error {
		payloads := load.NewPayloads(messageSize)
		for _, wait := range []struct {
			name    string
			options []client.CallOption
		}{
			{"majority", nil},
			{"live", []client.CallOption{client.WithLiveReplicas()}},
			{"all", []client.CallOption{client.WithAllReplicas()}},
		} {
			calls, err := load.TimeCalls(ctx, 1, t.period(), func(ctx context.Context, _ int) error {
				return echo(ctx, groups[0], payloads.Next(), wait.options...)
			})
			if err != nil {
				return err
			}
			t.RecordMicros("lone-"+wait.name+"/p50", calls.P50)
			t.RecordMicros("lone-"+wait.name+"/p99", calls.P99)
		}
		return nil
	})
}
