package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/service"
)

// houseCommand is cli.ClientCommand with a typed client, --json, and a code on each failure.
func houseCommand(cmd *cobra.Command, run func(context.Context, remote.House, *printer) error) *cobra.Command {
	out := &printer{}
	cmd.Flags().BoolVar(&out.json, "json", false, "print JSON, for scripts")
	dialAndRun := cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		return run(ctx, remote.House{Client: c}, out)
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out.w = cmd.OutOrStdout()
		if err := dialAndRun(cmd, args); err != nil {
			return reportFailure(out, err)
		}
		return nil
	}
	return cmd
}

type failure struct {
	Error struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

// reportFailure prints err for scripts, and returns it for cli.Main to show to people.
func reportFailure(out *printer, err error) error {
	var f failure
	f.Error.Code, f.Error.Message = "FAILED", err.Error()
	if code := service.CodeOf(err); code != "" {
		f.Error.Code = code
	} else if errors.Is(err, client.ErrOutcomeUnknown) {
		f.Error.Code = "OUTCOME_UNKNOWN"
	}
	if out.json {
		return errors.Join(err, out.encode(f))
	}
	return err
}
