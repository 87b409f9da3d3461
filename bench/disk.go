package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/testcluster"
)

func diskCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "disk", Short: "Measure a node's disk through 4 GiB of traffic to a tiny state", Args: cobra.NoArgs}
	down := cmd.Flags().Bool("member-down", false, "keep one member down, so that the others retain all the log that they may")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withTarget(cmd.Context(), func(t target) error {
			if *down {
				if err := t.awaitReplicas(cmd.Context(), 0); err != nil {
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
			l, peak, sampleDue := newLoad(t.client, size), int64(0), after(0)
			err := l.run(cmd.Context(), func() bool {
				if sampleDue() {
					peak, sampleDue = max(peak, largest()), after(50*time.Millisecond)
				}
				return l.sent*size >= traffic
			})
			if err == nil {
				fmt.Printf("the fullest node held %d MiB at the peak, and %d MiB at the end\n", peak>>20, largest()>>20)
			}
			return err
		})
	}
	return cmd
}
