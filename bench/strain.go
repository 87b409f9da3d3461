package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/strain"
)

const flatHelp = `Each member's memory, goroutines, descriptors and disk are sampled from /metrics, after a
warm-up of a tenth of the duration. A figure is flat if its mean over the last quarter is
at most a fifth above that over the first, plus a small slack; the table shows each limit.
A run of less than a few minutes may end before they have levelled off.`

func soakCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "soak", Short: "Check that nothing grows during a long run at full load", Args: cobra.NoArgs}
	cmd.Long = `One session sends 256-byte messages as fast as it can, to a service that publishes each.
Eight clients open a session, use it and close it, over and over. One reads events too
slowly, and one its replies. It fails if a call does, or if a figure is not flat.

` + flatHelp
	duration := durationFlag(cmd, 20*time.Minute, "length of the measured period")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return strain.Soak(cmd.Context(), *duration, cmd.OutOrStdout())
	}
	return cmd
}

func overloadCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "overload", Short: "Check that throughput and memory hold at ten times the sustainable load", Args: cobra.NoArgs}
	cmd.Long = `The sustainable load is what one session gets through by sending 256-byte messages as fast
as it can. Then ten sessions each try that at once. It fails if a call does, if the cluster
applies less than 80% of the sustainable load, or if a figure is not flat.

` + flatHelp
	duration := durationFlag(cmd, time.Minute, "length of each of the two measured periods")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return strain.Overload(cmd.Context(), *duration, cmd.OutOrStdout())
	}
	return cmd
}

func handoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "handover", Short: "Measure the pause that a rolling restart causes at full load", Args: cobra.NoArgs}
	cmd.Long = `One session sends 256-byte messages as fast as it can, and another makes one call at a time.
Each member in turn gets SIGTERM, is started again, and is awaited at /readyz. It prints the
longest gaps between the first session's replies; the aim is under 100 ms. It fails if a call does.`
	runs := runsFlag(cmd, 5, "rolling restarts of all members")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return strain.Handover(cmd.Context(), *runs, cmd.OutOrStdout())
	}
	return cmd
}
