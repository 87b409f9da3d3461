package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
)

func echoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "echo", Short: "Measure pipelined throughput", Args: cobra.NoArgs}
	size := cmd.Flags().Int("size", 32, "bytes in a message")
	runs := runsFlag(cmd, 3, "clusters to measure")
	duration := durationFlag(cmd, 5*time.Second, "length of a run, after a warm-up")
	var profileDir string
	profileFlag(cmd, &profileDir)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *size < 0 || *size > load.MaxSize {
			return fmt.Errorf("--size must be from 0 to %d", load.MaxSize)
		}
		rates, period := make([]float64, *runs), load.Period{WarmUp: min(2*time.Second, *duration), Measured: *duration}
		for i := range rates {
			err := withEcho(cmd.Context(), func(ctx context.Context, t *target.Target) (err error) {
				t.Profile = target.Profile{Dir: profileDir, Name: fmt.Sprint("echo-", *size)}
				g, before := t.Driver(), allocations()
				if rates[i], err = g.Flood(ctx, *size, period); err == nil {
					each := float64(allocations()-before) / float64(g.Sent())
					cmd.Printf("%.2f million messages a second, %.4f client allocations a message\n", rates[i]/1e6, each)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		cmd.Printf("median: %.2f million messages a second\n", report.Median(rates)/1e6)
		return nil
	}
	return cmd
}

func withEcho(ctx context.Context, run func(context.Context, *target.Target) error) error {
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	return target.With(ctx, target.EchoService, func(t *target.Target) error { return run(ctx, t) })
}

func allocations() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}
