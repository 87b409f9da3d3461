// Bench measures Lockstep and its peers on loopback. README.md has the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/bench/groups"
	"github.com/lockstep/lockstep/bench/plain"
	"github.com/lockstep/lockstep/bench/registry"
	"github.com/lockstep/lockstep/bench/tablets"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/bench/wide"
	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/internal/testcluster"
)

func main() {
	runAsNode()
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "LOCKSTEP_") {
			fmt.Fprintf(os.Stderr, "bench: the nodes inherit %s, so they may not have default settings\n", variable)
		}
	}
	signal.Ignore(syscall.SIGPIPE) // a closed output must not cut the cleaning up short
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := rootCommand().ExecuteContext(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// runAsNode never returns if a benchmark started this process as one of its nodes.
func runAsNode() {
	sandbox.RunIfNode()
	role := testcluster.Role()
	if role == registry.Role {
		registry.Main()
	}
	if role == tablets.Role {
		tablets.Main()
	}
	for _, s := range append(wide.Services(), target.EchoService, groups.BurnerService) {
		if s.Role == role {
			s.Main()
		}
	}
	for _, library := range plain.Libraries {
		if library.Role == role {
			library.Main()
		}
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{Use: "bench", SilenceUsage: true, SilenceErrors: true}
	root.SetOut(os.Stdout)
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(compareCommand(), wideCommand(), chartCommand(), echoCommand(), failoverCommand(), diskCommand(), registryCommand(), xaCommand())
	root.AddCommand(soakCommand(), overloadCommand(), handoverCommand(), groupsCommand(), tabletsCommand())
	return root
}
