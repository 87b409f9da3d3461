package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/compare"
	"github.com/lockstep/lockstep/bench/report"
)

// measurement may return both results and an error.
type measurement func(context.Context) (report.Results, error)

// outputFlags returns a function that runs a measurement, prints its results, and
// saves them if asked. An interrupted one is not saved, since the file would look complete.
func outputFlags(cmd *cobra.Command) func(measurement) error {
	return outputFlagsAgainst(cmd, compare.Baseline)
}

// outputFlagsAgainst is outputFlags with ratios to another system.
func outputFlagsAgainst(cmd *cobra.Command, baseline string) func(measurement) error {
	path := cmd.Flags().String("json", "", "also write the results to `FILE`, as JSON lines, unless the run is interrupted")
	return func(measure measurement) error {
		if *path != "" {
			if err := checkWritable(*path); err != nil {
				return fmt.Errorf("--json: %w", err)
			}
		}
		results, err := measure(cmd.Context())
		if len(results) == 0 {
			return err
		}
		err = errors.Join(err, results.WriteTable(cmd.OutOrStdout(), baseline))
		if interrupted := cmd.Context().Err(); interrupted != nil {
			cmd.PrintErrln("The run was interrupted, so these results are partial, and are not saved.")
			return errors.Join(err, interrupted)
		}
		return errors.Join(err, results.Save(*path))
	}
}

// checkWritable leaves the path as it found it.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		return errors.Join(file.Close(), os.Remove(path))
	}
	if errors.Is(err, fs.ErrExist) {
		if file, err = os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			return file.Close()
		}
	}
	return err
}
