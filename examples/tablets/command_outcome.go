package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// The exit statuses beyond those of cli.Main, whose 1 is left to mean that nothing was applied.
const (
	statusUnknown = 3
	statusUnmet   = 4
)

// unmetError is an answer of no: there is no row, or not the one expected.
type unmetError string

func (e unmetError) Error() string { return string(e) }

// ownStatus returns the exit status for an error, or 0 if that is left to cli.Main.
func ownStatus(err error) int {
	if _, unmet := errors.AsType[unmetError](err); unmet {
		return statusUnmet
	}
	if errors.Is(err, client.ErrOutcomeUnknown) {
		return statusUnknown
	}
	return 0
}

// withStatuses has a client command exit with its own status, once its session is closed.
func withStatuses(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if status := ownStatus(err); status != 0 {
			cmd.PrintErrf("%s: %s\n", cmd.Root().Name(), oneLine(err.Error()))
			os.Exit(status)
		}
		return err
	}
	return cmd
}

// confirm says what has become of the type or table in the first argument, unless the change may not have been applied.
func (in invocation) confirm(err error, what, outcome string) error {
	if !applied(err) {
		return err
	}
	// A failure to print is not the command's, since status 1 would say that nothing was applied.
	fmt.Fprintf(in.out, "%s %s %s.\n", what, schema.Fold(in.args[0]), outcome)
	if err != nil {
		in.note("Warning: do not repeat the write, though a replica that ReplSize asks for may lack it (%v).", err)
	}
	return nil
}

func applied(err error) bool { return err == nil || errors.Is(err, client.ErrCommitted) }

// note tells people something, apart from the output that a script reads.
func (in invocation) note(format string, args ...any) {
	fmt.Fprintln(in.notes, oneLine(fmt.Sprintf(format, args...)))
}

// oneLine keeps text from the cluster from acting on a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
