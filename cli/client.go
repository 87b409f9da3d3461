package cli

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/command"
)

// ClientCommand makes cmd a command that talks to the cluster, and returns it.
// It gains --cluster, which by default finds "dev", --timeout, --tls and --token. Under [Main] it
// also gains --group, for the group that the client talks to, unless the program has a flag of that name for it,
// and a negative number is an argument, not a flag.
//
// The ctx that run gets ends at the timeout. A command that follows a stream
// uses cmd.Context() for that, which ends only at an interrupt.
func ClientCommand(cmd *cobra.Command, run func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	remote := command.AddRemote(cmd.Flags())
	tlsPath := cmd.Flags().String("tls", "", "a client's certificate `file`, or just ca.pem with a token")
	token := cmd.Flags().String("token", "", "a bearer token; prefer the variable LOCKSTEP_TOKEN")
	command.KeepVariables(cmd.Flags(), "tls", "token")
	command.MarkClient(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		timeout := time.Duration(remote.Timeout)
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), timeout, fmt.Errorf("no answer within %v", timeout))
		defer cancel()
		c, err := client.Dial(ctx, remote.Cluster, client.WithGroup(command.Group(cmd)), client.WithTLS(*tlsPath), client.WithToken(func() string { return *token }))
		if err != nil {
			if strings.Contains(err.Error(), syscall.ECONNREFUSED.Error()) {
				return fmt.Errorf("%w (is it running at --cluster %s?)", err, &remote.Cluster)
			}
			return err
		}
		defer func() { _ = c.Close() }() // if that fails the session expires
		return run(ctx, c, args)
	}
	return cmd
}
