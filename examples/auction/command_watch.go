package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

func watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Show the auctions, then each change as it happens",
		Long: `Show the auctions, then each change as it happens, until Ctrl-C.
No change is missed or repeated, even when the leader fails.`,
		Example: "  auction watch\n  auction watch --json",
		Args:    arguments(),
	}
	return houseCommand(cmd, func(ctx context.Context, house remote.House, out *printer) error {
		auctions, feed, err := house.Watch(ctx)
		if err != nil {
			return err
		}
		defer feed.Close()
		if err := printExisting(out, auctions); err != nil {
			return err
		}
		return follow(cmd.Context(), feed, out) // ctx would end at --timeout
	})
}

// auctionEvent and updateEvent are the lines of watch --json.
type auctionEvent struct {
	Event string    `json:"event"`
	Time  time.Time `json:"time,omitzero"`
	auctionRow
}

type updateEvent struct {
	Event string    `json:"event"`
	Time  time.Time `json:"time"`
	updateRow
}

func printExisting(out *printer, auctions []*schema.AuctionT) error {
	if !out.json {
		return printTable(out, auctionColumns(), newAuctionRows(auctions))
	}
	for _, row := range newAuctionRows(auctions) {
		if err := out.encode(auctionEvent{Event: "existing", auctionRow: row}); err != nil {
			return err
		}
	}
	return nil
}

// follow prints events until ctx ends, which is not a failure.
func follow(ctx context.Context, feed *remote.Feed, out *printer) error {
	for {
		event, err := feed.Next(ctx)
		if err == nil {
			err = out.line(describeEvent(event))
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// describeEvent returns an event of a feed for scripts, and for people.
func describeEvent(event *schema.EventT) (line any, text string) {
	at := schema.Time(event.Time)
	if update, ok := event.Change.Value.(*schema.UpdateT); ok {
		row := newUpdateRow(update)
		return updateEvent{"updated", at, row}, fmt.Sprintf("%s  auction %d is %s: %s", formatTime(at), row.ID, row.Status, row.standing())
	}
	row := newAuctionRow(event.Change.Value.(*schema.AuctionT))
	return auctionEvent{"created", at, row}, fmt.Sprintf("%s  auction %d is new: %s", formatTime(at), row.ID, row.offer())
}
