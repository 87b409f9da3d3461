package main

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
)

func failoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "failover", Short: "Measure the time from a leader's death to the next reply", Args: cobra.NoArgs}
	runs := runsFlag(cmd, 15, "leaders to kill")
	freeze := cmd.Flags().Bool("freeze", false, "stop the leader with SIGSTOP, so that its connections stay open")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		signal, fate := syscall.SIGKILL, "killed"
		if *freeze {
			signal, fate = syscall.SIGSTOP, "frozen"
		}
		return withEcho(cmd.Context(), func(ctx context.Context, t *target.Target) (err error) {
			times := make([]time.Duration, *runs)
			for i := range times {
				if times[i], err = measureFailover(ctx, t, signal, uint64(i+1)); err != nil {
					return err
				}
			}
			cmd.Printf("from a %s leader to the next reply (runs: %d): median %v, least %v, most %v\n",
				fate, len(times), report.Median(times), slices.Min(times), slices.Max(times))
			return nil
		})
	}
	return cmd
}

func measureFailover(ctx context.Context, t *target.Target, signal syscall.Signal, round uint64) (time.Duration, error) {
	const callsBefore = 100
	for range callsBefore {
		if _, err := t.Client.Call(ctx, nil); err != nil {
			return 0, err
		}
	}
	leader := t.Leader()
	struck := time.Now()
	t.Signal(signal, leader)
	time.Sleep(time.Millisecond) // so that the old leader cannot be the one to reply
	if _, err := t.Client.Call(ctx, nil); err != nil {
		return 0, err
	}
	took := time.Since(struck).Round(time.Millisecond)
	t.Kill(leader)
	if err := t.Start(leader); err != nil {
		return 0, err
	}
	return took, t.AwaitReplicas(ctx, round*(callsBefore+1))
}
