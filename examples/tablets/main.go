// Tablets is a key-value store of tables, each cut by key range into tablets that split,
// merge and move. Every tablet is a Lockstep group.
//
// Start reading at package tablet, which holds the rows, and then package coordinator, which moves them.
package main

import (
	"context"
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
  tablets tablets users`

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
	out  io.Writer
}

// command returns a client command. use is its usage line, from which the number of its arguments is taken.
func command(use, short string, run func(context.Context, invocation) error) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: checkArguments}
	return cli.ClientCommand(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		return run(ctx, invocation{store.New(c), args, cmd.OutOrStdout()})
	})
}
