package main

import (
	"context"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

// Bids land on the last page while a watch is still fetching the earlier ones.
func TestWatchOfManyPagesMissesNothingAndRepeatsNothing(t *testing.T) {
	const count = 3*schema.MaxPageSize + 1
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	house := dialDev(t)
	var creating errgroup.Group
	for range count {
		creating.Go(func() error {
			_, err := house.CreateAuction(ctx, &schema.CreateAuctionT{
				Creator: schema.Initiator, StartTime: after(0), EndTime: schema.Lasting(time.Hour), Name: "Vase", Description: "Blue",
			})
			return err
		})
	}
	if err := creating.Wait(); err != nil {
		t.Fatal(err)
	}

	bidding, stop := context.WithCancel(ctx)
	var bids errgroup.Group
	bids.Go(func() (err error) {
		for price := int64(1); err == nil; price++ {
			_, err = house.Bid(bidding, &schema.BidT{Auction: count, Bidder: schema.Responder, Price: price})
		}
		return err
	})
	defer func() {
		stop()
		t.Log("the bidder stopped:", bids.Wait())
	}()

	for range 10 {
		auctions, feed, err := house.Watch(ctx)
		if err != nil || len(auctions) != count {
			t.Fatalf("%d auctions, %v", len(auctions), err)
		}
		for range 5 {
			event, err := feed.Next(ctx)
			if err != nil {
				t.Fatal(err)
			}
			update := event.Change.Value.(*schema.UpdateT)
			known := auctions[update.Id-1]
			if known.Revision++; update.Revision != known.Revision {
				t.Fatalf("got %+v, want revision %d", update, known.Revision)
			}
		}
		feed.Close()
	}
}

func TestListOfParticipantsSpansPages(t *testing.T) {
	house := dialDev(t)
	var adding errgroup.Group
	for id := range int64(schema.MaxPageSize) {
		adding.Go(func() error { return house.AddParticipant(t.Context(), -id, "Ada") })
	}
	if err := adding.Wait(); err != nil {
		t.Fatal(err)
	}
	if rows, err := house.Participants(t.Context()); err != nil || len(rows) != schema.MaxPageSize+2 {
		t.Fatalf("%d participants, %v", len(rows), err)
	}
}

// dialDev returns a client of a new dev process.
func dialDev(t *testing.T) remote.House {
	t.Helper()
	c, err := client.Dial(t.Context(), []string{startDev(t).address})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return remote.House{Client: c}
}
