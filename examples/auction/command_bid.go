package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

func bidCommand() *cobra.Command {
	bid := schema.BidT{Bidder: schema.Responder}
	cmd := &cobra.Command{
		Use:     "bid AUCTION PRICE",
		Short:   "Bid in an auction",
		Long:    "Bid in an auction. The price is a whole number, above the current one.",
		Example: "  auction bid 1 100\n  auction bid 1 120 --bidder 7",
		Args:    arguments(required("AUCTION", (*numberValue)(&bid.Auction)), required("PRICE", (*numberValue)(&bid.Price))),
	}
	cmd.Flags().Var((*numberValue)(&bid.Bidder), "bidder", "id of the participant who bids")
	return houseCommand(cmd, func(ctx context.Context, house remote.House, out *printer) error {
		update, err := house.Bid(ctx, &bid)
		if err != nil {
			return err
		}
		return out.line(newUpdateRow(update), fmt.Sprintf("Participant %d leads auction %d at %d.", update.Winner, update.Id, update.Price))
	})
}
