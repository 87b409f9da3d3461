package house

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service/servicetest"
)

func TestUnderRandomTrafficEachAuctionHasItsBestAcceptedBid(t *testing.T) {
	f := newFixture(t)
	best, latest := map[int64]schema.BidT{}, int64(0)
	f.Run(servicetest.Workload{
		Seed:     1,
		MaxPause: 20 * time.Second,
		Act: func(r *rand.Rand, s *servicetest.Session) {
			participant := seller + r.Int64N(2)
			if r.IntN(20) == 0 {
				latest = f.create(lot(by(participant))).Id
				return
			}
			offer := schema.BidT{Auction: latest - r.Int64N(6), Bidder: participant, Price: r.Int64N(1000)}
			if _, err := s.Call(offer.Message()); err == nil && offer.Price > best[offer.Auction].Price {
				best[offer.Auction] = offer
			}
		},
		Invariant: func() error {
			for _, a := range f.house().auctions.Values() {
				if want := best[a.Id]; a.Price != want.Price || a.Winner != want.Bidder || a.Winner == a.Creator {
					return fmt.Errorf("%+v has the best bid %+v", a, want)
				}
			}
			return nil
		},
	})
	if len(best) == 0 {
		t.Fatal("no bid was accepted")
	}
}
