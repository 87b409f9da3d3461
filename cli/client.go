package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/client"
)

// ClientCommand makes cmd a command that talks to the cluster, and returns it.
// It gains --cluster, which by default finds "dev", --timeout, --tls and --token.
//
// The ctx that run gets ends at the timeout. A command that follows a stream
// uses cmd.Context() for that, which ends only at an interrupt.
func ClientCommand(cmd *cobra.Command, run func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	addresses := addressesValue(devAddresses(devPort))
	cmd.Flags().Var(&addresses, "cluster", "HOST:PORT of any of the cluster's members")
	timeout := cmd.Flags().Duration("timeout", 10*time.Second, "how long to wait for the cluster")
	tlsPath := cmd.Flags().String("tls", "", "a client's certificate `file`, or just ca.pem with a token")
	token := cmd.Flags().String("token", "", "a bearer token; prefer the variable LOCKSTEP_TOKEN")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout <= 0 {
			return usageError{fmt.Errorf("a timeout of %v leaves no time: choose one such as 10s", *timeout)}
		}
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), *timeout, fmt.Errorf("no answer within %v", *timeout))
		defer cancel()
		c, err := client.Dial(ctx, addresses, client.WithTLS(*tlsPath), client.WithToken(func() string { return *token }))
		if err != nil {
			return fmt.Errorf("%w (is it running at --cluster %s?)", err, &addresses)
		}
		defer func() { _ = c.Close() }() // if that fails the session expires
		return run(ctx, c, args)
	}
	return cmd
}
