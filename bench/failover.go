package main

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

func failoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "failover", Short: "Measure the time from a leader's death to the next reply", Args: cobra.NoArgs}
	runs := cmd.Flags().Int("runs", 15, "leaders to kill")
	freeze := cmd.Flags().Bool("freeze", false, "stop the leader with SIGSTOP, so that its connections stay open")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		signal := syscall.SIGKILL
		if *freeze {
			signal = syscall.SIGSTOP
		}
		return withTarget(cmd.Context(), func(t target) (err error) {
			times := make([]time.Duration, max(*runs, 1))
			for i := range times {
				if times[i], err = measureFailover(cmd.Context(), t, signal, uint64(i+1)); err != nil {
					return err
				}
			}
			fmt.Printf("median %v, least %v, most %v\n", median(times), slices.Min(times), slices.Max(times))
			return nil
		})
	}
	return cmd
}

func measureFailover(ctx context.Context, t target, signal syscall.Signal, round uint64) (time.Duration, error) {
	const callsBefore = 100
	for range callsBefore {
		if _, err := t.client.Call(ctx, nil); err != nil {
			return 0, err
		}
	}
	leader := slices.Index(t.Addresses, t.client.Leader()) + 1
	struck := time.Now()
	t.Signal(signal, leader)
	time.Sleep(time.Millisecond) // so that the old leader cannot be the one to reply
	if _, err := t.client.Call(ctx, nil); err != nil {
		return 0, err
	}
	took := time.Since(struck).Round(time.Millisecond)
	t.Kill(leader)
	if err := t.Start(leader); err != nil {
		return 0, err
	}
	return took, t.awaitReplicas(ctx, round*(callsBefore+1))
}
