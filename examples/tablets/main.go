// Tablets is a key-value store of tables, each cut by key range into tablets that split,
// merge and move. Every tablet is a Lockstep group.
//
// Start reading at package tablet, which holds the rows, and then package coordinator, which moves them.
package main

import (
	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/examples/tablets/node"
)

func main() { cli.Main(node.NewService, cli.WithNodeOptions(node.Options()...)) }
