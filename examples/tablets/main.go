// Tablets is a key-value store of tables, each cut by key range into tablets that split,
// merge and move. Every tablet is a Lockstep group.
//
// Start reading at package tablet, which holds the rows, and then package coordinator, which moves them.
package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

const description = `A key-value store of tables, replicated and sharded by Lockstep.

"tablets demo" shows tablets splitting, moving and merging. To try your own,
run "tablets dev", and in another terminal:

  tablets create-table users name:text age:int
  tablets put users ada name=Ada age=36
  tablets scan users
  tablets tablets users

The exit status is 0 if a write was applied, 1 if a command failed and nothing
was applied, 2 for a wrong command line, 3 if a write may have been applied,
and 4 if "get" found no row or "cas" found another than was expected.`

func main() {
	cobra.EnableCaseInsensitive = true
	cli.Main(node.NewService,
		cli.WithDescription(description),
		cli.WithNodeOptions(node.Options()...),
		cli.WithCommands(typeCommands()...),
		cli.WithCommands(tableCommands()...),
		cli.WithCommands(tabletCommands()...),
		cli.WithCommands(rowCommands()...),
		cli.WithCommands(demoCommand()),
	)
}

// invocation is one run of a client command.
type invocation struct {
	db   *store.DB
	args []string
	// exactKey says that "--" came before the key, so that it is not questioned.
	exactKey   bool
	out, notes io.Writer
}

// command returns a client command. use is its usage line, from which the number of its arguments is taken.
func command(use, short string, run func(context.Context, invocation) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.MatchAll(refuseGroup, checkArguments)}
	// A flag of this name keeps cli from offering its own, which would take the session away from the catalog.
	cmd.Flags().String("group", "", "")
	cmd.Flag("group").Hidden = true
	return withStatuses(cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		dash := cmd.ArgsLenAtDash()
		return run(ctx, invocation{db: store.New(c), args: args, exactKey: dash == 0 || dash == 1, out: cmd.OutOrStdout(), notes: cmd.ErrOrStderr()})
	}))
}

func refuseGroup(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().Changed("group") {
		return errors.New("there is no --group: the table and the key choose the group")
	}
	return nil
}
