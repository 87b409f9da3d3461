package house

import (
	"math"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

func bid(bidder, price int64) *schema.BidT {
	return &schema.BidT{Auction: 1, Bidder: bidder, Price: price}
}

func TestBidSetsPriceWinnerCountAndTime(t *testing.T) {
	f := withOpenAuction(t)
	f.accept(&schema.AddParticipantT{Id: 7, Name: "Ada"})
	for i, next := range []*schema.BidT{bid(buyer, 10), bid(7, 11)} {
		f.Advance(time.Second)
		reply := f.event(f.accept(next))
		want := schema.UpdateT{
			Id: 1, Status: schema.StatusOPEN, Price: next.Price, Winner: next.Bidder,
			Bids: int64(i + 1), LastUpdate: f.Now().UnixNano(), Revision: int64(i + 3),
		}
		equal(t, "reply", *reply.Change.Value.(*schema.UpdateT), want)
		equal(t, "listed", f.auctions(schema.ListAuctionsT{}).Rows[0].Update(), want)
		f.expectUpdates(want)
	}
}

func TestBidRules(t *testing.T) {
	for _, test := range []struct {
		name string
		at   time.Duration // after the auction's creation
		bid  *schema.BidT
		code string
	}{
		{"absent auction", delay, &schema.BidT{Auction: 2, Bidder: buyer, Price: 1}, schema.CodeUnknownAuction},
		{"just before the start", delay - 1, bid(buyer, 1), schema.CodeAuctionNotOpen},
		{"at the start", delay, bid(buyer, 1), ""},
		{"just before the end", delay + length - 1, bid(buyer, 1), ""},
		{"at the end", delay + length, bid(buyer, 1), schema.CodeAuctionNotOpen},
		{"just before removal", delay + length + time.Minute - 1, bid(buyer, 1), schema.CodeAuctionNotOpen},
		{"removed auction", delay + length + time.Minute, bid(buyer, 1), schema.CodeUnknownAuction},
		{"unknown bidder", delay, bid(stranger, 1), schema.CodeUnknownParticipant},
		{"price of zero", delay, bid(buyer, 0), schema.CodeInvalidPrice},
		{"negative price", delay, bid(buyer, -1), schema.CodeInvalidPrice},
		{"greatest price", delay, bid(buyer, math.MaxInt64), ""},
		{"creator", delay, bid(seller, 1), schema.CodeCannotSelfBid},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t)
			f.accept(lot())
			f.Advance(test.at)
			f.expect(test.code, test.bid)
		})
	}
}

func TestBidMustBeatTheCurrentPrice(t *testing.T) {
	f := withOpenAuction(t)
	f.accept(&schema.AddParticipantT{Id: 7, Name: "Ada"})
	f.accept(bid(buyer, 10))
	f.expect(schema.CodeInvalidPrice, bid(7, 9))
	f.expect(schema.CodeInvalidPrice, bid(7, 10))
	f.accept(bid(7, 11))
}

func TestWinnerMayRaiseTheirOwnBid(t *testing.T) {
	f := withOpenAuction(t)
	f.accept(bid(buyer, 10))
	f.accept(bid(buyer, 11))
}

func TestFirstFailingBidCheckWins(t *testing.T) {
	f := newFixture(t)
	f.expect(schema.CodeUnknownAuction, bid(stranger, 0))
	f.accept(lot())
	f.expect(schema.CodeAuctionNotOpen, bid(stranger, 0))
	f.Advance(delay)
	f.expect(schema.CodeUnknownParticipant, bid(stranger, 0))
	f.expect(schema.CodeInvalidPrice, bid(seller, 0))
	f.expect(schema.CodeCannotSelfBid, bid(seller, 1))
}

// stillCluster stands in for Lockstep, so that only the house's own work is measured.
type stillCluster struct {
	service.Cluster

	now time.Time
}

func (c stillCluster) Time() time.Time      { return c.now }
func (stillCluster) Version() uint32        { return budgetVersion }
func (stillCluster) Publish(string, []byte) {}

type anonymous struct{ service.Session }

func (anonymous) Principal() string { return "" }

// risingBids returns a function that hands a house one more winning bid.
func risingBids(t testing.TB) func() {
	f := withOpenAuction(t)
	h, msg := reload(t, f.house().OnTakeSnapshot), bid(buyer, 1).Message()
	var cluster service.Cluster = stillCluster{now: f.Now()}
	var session service.Session = anonymous{}
	var encoded schema.Bid
	table := encoded.Table()
	schema.GetRootAsCommand(msg, 0).Action(&table)
	encoded.Init(table.Bytes, table.Pos)
	return func() {
		encoded.MutatePrice(encoded.Price() + 1)
		if _, err := h.OnSessionMessage(cluster, session, msg); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAcceptedBidAllocatesNothing(t *testing.T) {
	equal(t, "allocations", testing.AllocsPerRun(100, risingBids(t)), 0)
}

func BenchmarkBid(b *testing.B) {
	next := risingBids(b)
	b.ReportAllocs()
	for b.Loop() {
		next()
	}
}
