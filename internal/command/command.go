// Package command is what the lockstep tool and a service's binary share: how a
// command line is read, and how its outcome becomes a message and an exit status.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/printable"
	"github.com/lockstep/lockstep/service"
)

// Run runs the command that the process's arguments name, with a context that ends at
// the first interrupt. The status is 1 if it failed, and 2 if the command line was wrong.
func Run(root *cobra.Command) (status int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once

	addGroupFlags(root)
	root.SetArgs(protectNegatives(root, os.Args[1:]))

	// Until a command begins to run, any error is the command line's.
	understood := false
	cobra.EnableTraverseRunHooks = true
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(ReadVariables(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	line := strings.Join(strings.Fields(err.Error()), " ")
	if code := service.CodeOf(err); code != "" && code != service.CodeUnspecified && code != line {
		line = code + ": " + line
	}
	line = printable.Text(line)
	if _, misused := errors.AsType[usageError](err); understood && !misused {
		fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), line)
		return 1
	}
	fmt.Fprintf(os.Stderr, "%s: %s (see '%s --help')\n", root.Name(), line, cmd.CommandPath())
	return 2
}

type usageError struct{ error }

// Misuse marks a fault of the command line that a command finds as it runs.
func Misuse(err error) error { return usageError{err} }
