package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/wide"
)

func wideCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "wide", Short: "Measure Lockstep's other paths, each small and large", Args: cobra.NoArgs}
	var plan wide.Plan
	only := cmd.Flags().StringSlice("only", nil, "only these of "+report.Names(wide.Workloads))
	duration := durationFlag(cmd, 2*time.Second, "length of a measured period, for the rates")
	cmd.Flags().BoolVar(&plan.Smallest, "small", false, "run each workload at its smallest size only")
	profileFlag(cmd, &plan.ProfileDir)
	output := outputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if plan.Workloads, err = report.Select(wide.Workloads, *only); err != nil {
			return err
		}
		plan.Duration, plan.Progress = *duration, cmd.ErrOrStderr()
		return output(func(ctx context.Context) (report.Results, error) { return wide.Run(ctx, plan) })
	}
	return cmd
}
