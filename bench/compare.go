package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/aeron"
	"github.com/lockstep/lockstep/bench/compare"
	"github.com/lockstep/lockstep/bench/report"
)

func compareCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "compare", Short: "Compare Lockstep with its peers", Args: cobra.NoArgs}
	flags, plan := cmd.Flags(), compare.Plan{Effort: compare.Full}
	quick := flags.Bool("quick", false, "fewer and shorter runs")
	systems := flags.StringSlice("systems", nil, "only these of "+report.Names(compare.Systems))
	workloads := flags.StringSlice("workloads", nil, "only these of "+report.Names(compare.Workloads))
	runs := flags.Uint("runs", 0, "repetitions, in place of the usual number")
	duration := flags.Duration("duration", 0, "length of a measured period, in place of the usual")
	window := flags.Uint("peer-window", 0, "messages that a peer's client keeps in flight, in place of its best")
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
		if *duration < 0 {
			return errNothingToMeasure
		}
		if *quick {
			plan.Effort = compare.Quick
		}
		plan.Runs, plan.Period.Measured = cmp.Or(int(*runs), plan.Runs), cmp.Or(*duration, plan.Period.Measured)
		plan.Period.WarmUp = min(plan.Period.WarmUp, plan.Period.Measured)
		plan.PeerWindow, plan.Progress = int(*window), cmd.ErrOrStderr()
		results, err := compare.Run(cmd.Context(), plan)
		return errors.Join(err, output(results))
	}
	return cmd
}
