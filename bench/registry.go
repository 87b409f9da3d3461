package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/registry"
	"github.com/lockstep/lockstep/bench/report"
)

func registryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "registry", Short: "Measure the service registry, and Consul beside it", Args: cobra.NoArgs}
	var plan registry.Plan
	cmd.Flags().IntVar(&plan.Instances, "instances", 50_000, "instances to hold, 50 to a service")
	cmd.Flags().IntVar(&plan.Subscribers, "subscribers", 1000, "WebSockets to push to")
	cmd.Flags().StringVar(&plan.Consul, "consul", "consul", "Consul's `program`, or empty to leave it out")
	duration := durationFlag(cmd, 4*time.Second, "length of each measured period")
	output := outputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		plan.Duration, plan.Progress = *duration, cmd.ErrOrStderr()
		return output(func(ctx context.Context) (report.Results, error) {
			ctx, cancel := context.WithTimeout(ctx, longestRun)
			defer cancel()
			return registry.Run(ctx, plan)
		})
	}
	return cmd
}
