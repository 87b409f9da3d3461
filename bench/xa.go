package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/twophase"
)

func xaCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "xa", Short: "Measure the XA coordinator beside uncoordinated prepare-and-commit", Args: cobra.NoArgs}
	clients := cmd.Flags().IntSlice("clients", []int{1, 16, 64}, "how many transactions run at once, in each workload")
	runs := runsFlag(cmd, 3, "measured periods for each figure, which is their median")
	duration := durationFlag(cmd, 2500*time.Millisecond, "length of a measured period")
	path := cmd.Flags().String("json", "", "also write the results to `FILE`, as JSON lines")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *path != "" {
			if err := checkWritable(*path); err != nil {
				return fmt.Errorf("--json: %w", err)
			}
		}
		results, err := twophase.Run(cmd.Context(), twophase.Plan{Clients: *clients, Runs: *runs, Duration: *duration, Progress: cmd.ErrOrStderr()})
		if err != nil {
			return err
		}
		return errors.Join(results.WriteTable(cmd.OutOrStdout(), twophase.Baseline), results.Save(*path))
	}
	return cmd
}
