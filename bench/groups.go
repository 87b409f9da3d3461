package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/groups"
	"github.com/lockstep/lockstep/bench/report"
)

func groupsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "groups", Short: "Measure a cluster of many groups", Args: cobra.NoArgs}
	only := cmd.Flags().StringSlice("only", nil, "only these of "+report.Names(groups.Parts))
	count := countFlag(cmd, "groups", 200, "groups to create, for leaders and idle")
	work := countFlag(cmd, "replay-messages", 20_000, "CPU-heavy messages in all, for replay")
	state := countFlag(cmd, "move-mib", 100, "MiB of state, for move")
	runs := runsFlag(cmd, 3, "repetitions of each part")
	duration := durationFlag(cmd, time.Second, "length of a measured period; a cluster at rest is watched for three")
	output := outputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		plan := groups.Plan{Groups: *count, ReplayMessages: *work, MoveMiB: *state, Runs: *runs, Duration: *duration, Progress: cmd.ErrOrStderr()}
		if plan.Parts, err = report.Select(groups.Parts, *only); err != nil {
			return err
		}
		return output(func(ctx context.Context) (report.Results, error) { return groups.Run(ctx, plan) })
	}
	return cmd
}
