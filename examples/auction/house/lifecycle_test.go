package house

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

func TestAuctionOpensAtItsStart(t *testing.T) {
	f := newFixture(t)
	f.accept(lot())
	f.events()
	f.Advance(delay - 1)
	f.expectUpdates()
	f.Advance(1)
	f.expectUpdates(schema.UpdateT{Id: 1, Status: schema.StatusOPEN, Revision: 2})
}

func TestAuctionClosesAtItsEndWithTheWinner(t *testing.T) {
	f := withOpenAuction(t)
	f.accept(bid(buyer, 10))
	f.events()
	bidAt := f.Now().UnixNano()
	f.Advance(length - 1)
	f.expectUpdates()
	f.Advance(1)
	f.expectUpdates(schema.UpdateT{Id: 1, Status: schema.StatusCLOSED, Price: 10, Bids: 1, LastUpdate: bidAt, Winner: buyer, Revision: 4})
}

func TestAuctionWithNoBidsClosesWithNoWinner(t *testing.T) {
	f := withOpenAuction(t)
	f.Advance(length)
	f.expectUpdates(schema.UpdateT{Id: 1, Status: schema.StatusCLOSED, Revision: 3})
}

func TestAuctionIsRemovedSilentlyAMinuteAfterItsEnd(t *testing.T) {
	f := withOpenAuction(t)
	f.Advance(length)
	f.events()
	f.Advance(time.Minute - 1)
	equal(t, "auctions", len(f.auctions(schema.ListAuctionsT{}).Rows), 1)
	f.Advance(1)
	equal(t, "auctions", len(f.auctions(schema.ListAuctionsT{}).Rows), 0)
	f.expectUpdates()
	equal(t, "next id", f.create(lot()).Id, 2)
}

func TestTimersThatAreDueTogetherOpenAndThenClose(t *testing.T) {
	f := newFixture(t)
	f.accept(&schema.SetMinimumDurationT{})
	f.accept(lot(starting(schema.FromNow(1)), ending(schema.Lasting(1))))
	f.events()
	f.Advance(time.Millisecond)
	f.expectUpdates(
		schema.UpdateT{Id: 1, Status: schema.StatusOPEN, Revision: 2},
		schema.UpdateT{Id: 1, Status: schema.StatusCLOSED, Revision: 3},
	)
}
