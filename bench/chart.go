package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/compare"
	"github.com/lockstep/lockstep/bench/report"
)

func chartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "chart FILE.json OUT.svg",
		Short: "Draw the results of compare as a bar chart",
		Args:  cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			results, err := report.Load(args[0])
			if err != nil {
				return err
			}
			return os.WriteFile(args[1], results.Medians().Chart(compare.Lockstep), 0o644)
		},
	}
}
