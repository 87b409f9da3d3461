package house

import (
	"math"
	"testing"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service/servicetest"
)

const rival = 0 // which is also the winner of an auction that has no bids

func budget(participant, amount int64) *schema.SetBudgetT {
	return &schema.SetBudgetT{Participant: participant, Budget: amount}
}

func bidIn(auction, bidder, price int64) *schema.BidT {
	return &schema.BidT{Auction: auction, Bidder: bidder, Price: price}
}

// withRival returns a house with a second bidder, and auctions 1 to 4 just opened.
func withRival(t testing.TB, options ...servicetest.Option) *fixture {
	t.Helper()
	f := newFixture(t, options...)
	f.accept(&schema.AddParticipantT{Id: rival, Name: "Ada"})
	for range 4 {
		f.accept(lot())
	}
	f.Advance(delay)
	return f
}

func TestLeadingBidsMayAddUpToTheBudgetAndNoMore(t *testing.T) {
	f := withRival(t)
	f.accept(budget(rival, 100))
	f.accept(bidIn(1, rival, 60))
	f.expect(schema.CodeOverBudget, bidIn(2, rival, 41))
	f.accept(bidIn(2, rival, 40))
	f.accept(bidIn(3, buyer, 1000))
}

func TestRaisingOrBeingOutbidReleasesTheEarlierBid(t *testing.T) {
	f := withRival(t)
	f.accept(budget(buyer, 100))
	f.accept(bidIn(1, buyer, 60))
	f.accept(bidIn(1, buyer, 100))
	f.expect(schema.CodeOverBudget, bidIn(2, buyer, 1))
	f.accept(bidIn(1, rival, 101))
	f.accept(bidIn(2, buyer, 100))
}

func TestAWinCountsAfterItsAuctionIsRemoved(t *testing.T) {
	f := withRival(t)
	f.accept(bidIn(1, buyer, 60))
	f.Advance(length + Retention)
	id := f.create(lot()).Id
	f.Advance(delay)
	f.accept(budget(buyer, 100))
	f.expect(schema.CodeOverBudget, bidIn(id, buyer, 41))
	f.accept(bidIn(id, buyer, 40))
}

func TestALoweredBudgetLeavesBidsStandingAndZeroLiftsIt(t *testing.T) {
	f := withRival(t)
	f.accept(bidIn(1, buyer, 60))
	f.accept(budget(buyer, 10))
	equal(t, "price", f.auctions(schema.ListAuctionsT{}).Rows[0].Price, 60)
	f.expect(schema.CodeOverBudget, bidIn(2, buyer, 1))
	f.accept(budget(buyer, 0))
	f.accept(bidIn(2, buyer, 1))
}

func TestCommitmentsDoNotOverflow(t *testing.T) {
	f := withRival(t)
	f.accept(bidIn(1, buyer, math.MaxInt64-1))
	f.accept(bidIn(2, buyer, math.MaxInt64-1))
	f.accept(bidIn(3, buyer, 10)) // the sum is 6 in 64 bits
	f.accept(budget(buyer, 100))
	f.expect(schema.CodeOverBudget, bidIn(4, buyer, 1))
	f.accept(bidIn(1, rival, math.MaxInt64))
	f.accept(bidIn(2, rival, math.MaxInt64))
	f.expect(schema.CodeOverBudget, bidIn(4, buyer, 91))
	f.accept(bidIn(4, buyer, 90))
}

func TestTheBudgetIsTheLastCheckOfABid(t *testing.T) {
	f := withRival(t)
	f.accept(bidIn(1, rival, 50))
	f.accept(budget(buyer, 1))
	f.accept(budget(seller, 1))
	f.expect(schema.CodeInvalidPrice, bidIn(1, buyer, 50))
	f.expect(schema.CodeCannotSelfBid, bidIn(1, seller, 51))
}

func TestBudgetRules(t *testing.T) {
	f := newFixture(t)
	f.expect(schema.CodeUnknownParticipant, budget(stranger, -1))
	f.expect(schema.CodeInvalidBudget, budget(buyer, -1))
	f.actAs("ada")
	f.accept(&schema.AddParticipantT{Id: 7, Name: "Ada"})
	f.accept(budget(7, 1))
	f.actAs("bob")
	f.expect(schema.CodeNotAuthorized, budget(7, 0))
}
