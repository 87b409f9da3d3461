package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/tablets"
)

func tabletsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "tablets", Short: "Measure the tablet store, and etcd beside it", Args: cobra.NoArgs}
	flags, plan := cmd.Flags(), tablets.Plan{}
	flags.IntSliceVar(&plan.Callers, "callers", []int{1, 64, 1024}, "numbers of concurrent callers")
	flags.IntSliceVar(&plan.Tablets, "tablets", []int{1, 4}, "numbers of tablets to split the table into")
	flags.IntVar(&plan.Keys, "keys", 50_000, "keys to hold")
	flags.IntVar(&plan.KeySize, "key-size", 16, "bytes in a key")
	flags.IntVar(&plan.ValueSize, "value-size", 256, "bytes in a value")
	flags.StringVar(&plan.Etcd.Program, "etcd", "etcd", "etcd's `program`, or empty to leave it out")
	flags.BoolVar(&plan.Etcd.AllMembers, "etcd-all-members", false, "deal etcd's connections among its members, and not all to its leader")
	connections := countFlag(cmd, "etcd-connections", 3, "connections that etcd's callers share")
	runs := runsFlag(cmd, 3, "repetitions for each system")
	duration := durationFlag(cmd, 2*time.Second, "length of each measured period")
	output := outputFlagsAgainst(cmd, tablets.Baseline)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		plan.Etcd.Connections, plan.Runs, plan.Duration, plan.Progress = *connections, *runs, *duration, cmd.ErrOrStderr()
		return output(func(ctx context.Context) (report.Results, error) { return tablets.Run(ctx, plan) })
	}
	return cmd
}
