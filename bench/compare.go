package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/aeron"
	"github.com/lockstep/lockstep/bench/compare"
	"github.com/lockstep/lockstep/bench/report"
)

func compareCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "compare", Short: "Compare Lockstep with its peers", Args: cobra.NoArgs}
	flags, plan := cmd.Flags(), compare.Plan{Effort: compare.Full}
	quick := flags.Bool("quick", false, fmt.Sprintf("shorter warm-ups, and defaults of --runs %d --duration %v", compare.Quick.Runs, compare.Quick.Period.Measured))
	systems := flags.StringSlice("systems", nil, "only these of "+report.Names(compare.Systems))
	workloads := flags.StringSlice("workloads", nil, "only these of "+report.Names(compare.Workloads))
	runs := runsFlag(cmd, plan.Runs, "repetitions of each workload")
	duration := durationFlag(cmd, plan.Period.Measured, "length of a measured period")
	window := flags.Uint("peer-window", 0, "messages that a peer's client keeps in flight (default "+compare.PeerWindows+")")
	flags.StringVar(&plan.AeronVersion, "aeron-version", aeron.DefaultVersion, "release of io.aeron:aeron-all")
	profileFlag(cmd, &plan.ProfileDir)
	output := outputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if plan.Systems, err = report.Select(compare.Systems, *systems); err != nil {
			return err
		}
		if plan.Workloads, err = report.Select(compare.Workloads, *workloads); err != nil {
			return err
		}
		if *quick {
			plan.Effort = compare.Quick
		}
		if flags.Changed("runs") {
			plan.Runs = *runs
		}
		if flags.Changed("duration") {
			plan.Period.Measured = *duration
		}
		plan.Period.WarmUp = min(plan.Period.WarmUp, plan.Period.Measured)
		plan.PeerWindow, plan.Progress = int(*window), cmd.ErrOrStderr()
		return output(func(ctx context.Context) (report.Results, error) { return compare.Run(ctx, plan) })
	}
	return cmd
}
