package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/internal/testcluster"
)

func diskCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "disk", Short: "Measure a node's disk through 4 GiB of traffic to a tiny state", Args: cobra.NoArgs}
	down := cmd.Flags().Bool("member-down", false, "keep one member down, so that the others retain all the log that they may")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withEcho(cmd.Context(), func(ctx context.Context, t *target.Target) error {
			if *down {
				if err := t.AwaitReplicas(ctx, 0); err != nil {
					return err
				}
				t.Kill(1)
			}
			const size, traffic = 256, 4 << 30
			largest := func() (bytes int64) {
				for _, id := range t.IDs() {
					bytes = max(bytes, testcluster.DiskUsage(t.Dir(id)))
				}
				return bytes
			}
			g, peak, sampleDue := load.NewGenerator(t), int64(0), load.After(0)
			err := g.FloodUntil(ctx, size, func() bool {
				if sampleDue() {
					peak, sampleDue = max(peak, largest()), load.After(50*time.Millisecond)
				}
				return g.Sent()*size >= traffic
			})
			if err == nil {
				cmd.Printf("the fullest node held %d MiB at the peak, and %d MiB at the end\n", peak>>20, largest()>>20)
			}
			return err
		})
	}
	return cmd
}
