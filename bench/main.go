// Bench measures Lockstep on loopback: three node processes and one client,
// through the public API, with default settings and every write synced.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/internal/testcluster"
)

func main() {
	if testcluster.Role() != "" {
		cli.Main(newEcho)
	}
	root := &cobra.Command{Use: "bench", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(echoCommand(), failoverCommand(), diskCommand())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	err := root.ExecuteContext(ctx)
	cancel()
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
