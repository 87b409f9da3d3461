package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

// What a new auction has unless it is told otherwise.
const (
	defaultDescription = "No description"
	defaultDuration    = 10 * time.Minute
)

func addAuctionCommand() *cobra.Command {
	create := schema.CreateAuctionT{Creator: schema.Initiator, Description: defaultDescription}
	start, end := momentValue{typed: "now", moment: after(0)}, momentValue{}
	duration := defaultDuration
	cmd := &cobra.Command{
		Use:   "add-auction NAME [DESCRIPTION]",
		Short: "Create an auction",
		Long: `Create an auction. By default it opens at once.

A time is "now", a delay such as 90s, or a date such as 2031-05-04T12:00:00Z.
A delay counts from the cluster's clock, so this machine's clock does not matter.`,
		Example: `  auction add-auction "Brass telescope"
  auction add-auction "Sea chart" "Hand-coloured, 1790" --creator 501 --start 30s --duration 2m
  auction add-auction Sextant --start 2031-05-04T12:00:00Z --end 2031-05-04T18:00:00Z`,
		Args: arguments(required("NAME", (*textValue)(&create.Name)), optional("DESCRIPTION", (*textValue)(&create.Description))),
	}
	cmd.Flags().Var((*numberValue)(&create.Creator), "creator", "id of the participant who sells")
	cmd.Flags().Var(&start, "start", "when bidding opens")
	cmd.Flags().Var((*durationValue)(&duration), "duration", "how long bidding lasts")
	cmd.Flags().Var(&end, "end", "when bidding closes, in place of --duration")
	cmd.MarkFlagsMutuallyExclusive("duration", "end")
	return houseCommand(cmd, func(ctx context.Context, house remote.House, out *printer) error {
		create.StartTime, create.EndTime = start.moment, end.moment
		if create.EndTime == nil {
			create.EndTime = schema.Lasting(duration)
		}
		auction, err := house.CreateAuction(ctx, &create)
		if err != nil {
			return err
		}
		row := newAuctionRow(auction)
		return out.line(row, fmt.Sprintf("Created auction %d, %s.", row.ID, row.offer()))
	})
}

func listAuctionsCommand() *cobra.Command {
	return houseCommand(&cobra.Command{
		Use:     "list-auctions",
		Short:   "List the auctions",
		Long:    "List the auctions. A closed one is removed after a minute.",
		Example: "  auction list-auctions --json",
		Args:    arguments(),
	}, func(ctx context.Context, house remote.House, out *printer) error {
		auctions, err := house.Auctions(ctx)
		if err != nil {
			return err
		}
		return printTable(out, auctionColumns(), newAuctionRows(auctions))
	})
}

func setMinimumDurationCommand() *cobra.Command {
	var duration time.Duration
	return houseCommand(&cobra.Command{
		Use:     "set-minimum-duration DURATION",
		Short:   "Set how long new auctions must last",
		Example: "  auction set-minimum-duration 5s",
		Args:    arguments(required("DURATION", (*durationValue)(&duration))),
	}, func(ctx context.Context, house remote.House, out *printer) error {
		if err := house.SetMinimumDuration(ctx, duration); err != nil {
			return err
		}
		return out.line(map[string]string{"minimum_duration": duration.String()}, fmt.Sprintf("New auctions must last at least %v.", duration))
	})
}
