package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/compare"
	"github.com/lockstep/lockstep/bench/report"
)

func chartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "chart RESULTS.json OUT.svg",
		Short: "Draw the results of compare or wide as a bar chart",
		Long: "Read RESULTS.json, as written by the --json flag of compare or wide, and write an SVG\n" +
			"to OUT.svg, with a panel for each workload and a bar for each system.",
		Example: "  bench compare --quick --json compare.json\n  bench chart compare.json compare.svg",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("chart needs the results to read and the picture to write: chart RESULTS.json OUT.svg")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			results, err := report.Load(args[0])
			if err != nil {
				return err
			}
			return os.WriteFile(args[1], results.Medians().Chart(compare.Lockstep), 0o644)
		},
	}
}
