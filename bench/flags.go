package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/compare"
	"github.com/lockstep/lockstep/bench/report"
)

// longestRun bounds a cluster's life in the commands that have no finer limit.
const longestRun = 30 * time.Minute

var errNothingToMeasure = errors.New("--runs and --duration must be above zero")

func profileFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "cpuprofile", "", "write CPU profiles of Lockstep's nodes and client, for each measured period, into `DIR`")
}

// outputFlags returns a function that prints results, and saves them if asked.
func outputFlags(cmd *cobra.Command) func(report.Results) error {
	path := cmd.Flags().String("json", "", "also write the results to `FILE`, as JSON lines")
	return func(results report.Results) error {
		if len(results) == 0 {
			return nil
		}
		return errors.Join(results.WriteTable(cmd.OutOrStdout(), compare.Baseline), results.Save(*path))
	}
}
