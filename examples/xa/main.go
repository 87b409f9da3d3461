// Xa is a replicated coordinator of two-phase commits across PostgreSQL and MariaDB: its nodes,
// an operator's commands, and a demo.
//
// Services use package xa. Package coordinator holds the rules, and package recovery the repairs.
package main

import (
	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/examples/xa/node"
)

const description = `A coordinator of transactions across PostgreSQL and MariaDB, replicated by Lockstep.

"xa demo" shows a commit, a rollback and a recovery, on throwaway servers.
"xa dev --databases FILE" coordinates databases of your own.`

func main() {
	runIfDemoService()
	node.Main(
		cli.WithDescription(description),
		cli.WithCommands(demoCommand(), listCommand(), showCommand(), abortCommand(), forgetCommand()),
	)
}
