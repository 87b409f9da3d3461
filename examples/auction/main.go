// Auction is a replicated auction house: the service, its client commands, a JSON
// API, a page, and a demo in which it survives the death of its leader.
//
// Start reading at package house, which holds the rules.
package main

import (
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/auction/house"
	"github.com/lockstep/lockstep/examples/auction/web"
)

const description = `An auction house replicated by Lockstep.

With no command it runs a demo: three nodes hold an auction, and the leader is
killed in mid-bidding. To hold your own, run "auction dev", and in another terminal:

  auction add-auction "Brass telescope"
  auction bid 1 100
  auction watch

Each node also serves a bidding page and a JSON API: open http://127.0.0.1:9001.`

func main() {
	cobra.EnableCaseInsensitive = true
	cli.Main(house.New,
		cli.WithDescription(description),
		cli.WithDefault(runDemo),
		cli.WithNodeOptions(cluster.WithRoutes(mountAPI), cluster.WithRoutes(web.Mount)),
		cli.WithCommands(
			addParticipantCommand(),
			listParticipantsCommand(),
			addAuctionCommand(),
			listAuctionsCommand(),
			setMinimumDurationCommand(),
			setBudgetCommand(),
			bidCommand(),
			watchCommand(),
		),
	)
}
