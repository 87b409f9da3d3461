package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
)

func listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the transactions that are in doubt or have a heuristic outcome", Args: cobra.NoArgs}
	onlyHeuristic := cmd.Flags().Bool("heuristic", false, "list only heuristic outcomes, and exit with status 1 if there are any")
	show := printerFlag(cmd)
	return cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		shown := 0
		for ask, more := (protocol.Request{Op: protocol.OpList}), true; more; {
			page, err := protocol.Decode[[]protocol.Transaction](c.Query(ctx, ask.Encode()))
			if err != nil {
				return err
			}
			for _, t := range page {
				if ask.After = string(t.ID); *onlyHeuristic && t.State != protocol.Heuristic {
					continue
				}
				if err := show(t); err != nil {
					return err
				}
				shown++
			}
			more = len(page) == protocol.PageSize
		}
		if shown == 0 {
			cmd.PrintErrln("There are none.")
		} else if *onlyHeuristic {
			return fmt.Errorf("heuristic outcomes: %d. Repair the data, and then run forget on each", shown)
		}
		return nil
	})
}

func showCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show XID", Short: "Show one transaction", Args: cobra.ExactArgs(1)}
	show := printerFlag(cmd)
	return cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		t, err := protocol.Decode[protocol.Transaction](c.Query(ctx, protocol.Request{Op: protocol.OpShow, XID: rootOf(args[0])}.Encode()))
		if err != nil {
			return err
		}
		return show(t)
	})
}

func abortCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "abort XID", Short: "Abort an undecided transaction before its timeout", Args: cobra.ExactArgs(1)}
	return cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		ask := protocol.Request{Op: protocol.OpAbort, XID: rootOf(args[0]), Reason: "aborted by an operator"}
		status, err := protocol.Decode[protocol.Status](c.Call(ctx, ask.Encode()))
		if err == nil && status.Decision == protocol.Commit {
			return fmt.Errorf("it is too late: the decision on %s is to commit", status.XID.Global())
		}
		return err
	})
}

func forgetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "forget XID", Short: "Forget a heuristic outcome, once the data is repaired", Args: cobra.ExactArgs(1)}
	return cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		_, err := c.Call(ctx, protocol.Request{Op: protocol.OpForget, XID: rootOf(args[0])}.Encode())
		return err
	})
}

// rootOf takes the id of a transaction, a branch or a part, as a database or "list" shows it.
func rootOf(id string) protocol.XID { return protocol.XID(strings.TrimSpace(id)).Global().Branch(0) }

func printerFlag(cmd *cobra.Command) func(protocol.Transaction) error {
	asJSON := cmd.Flags().Bool("json", false, "print a line of JSON for each transaction")
	return func(t protocol.Transaction) error {
		if *asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(t)
		}
		_, err := fmt.Fprint(cmd.OutOrStdout(), describe(t))
		return err
	}
}
