package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
)

// timing places something relative to the leader's death.
type timing int32

const (
	beforeKill timing = iota
	acrossKill
	afterKill
)

// between is the timing of a call that was sent and answered at these two.
func between(sent, answered timing) timing {
	if sent == answered {
		return sent
	}
	return acrossKill
}

// acceptedBid is a bidder's side of the story, and sighting is the watcher's.
type acceptedBid struct {
	bid    schema.BidT
	reply  schema.UpdateT
	timing timing
}

type sighting struct {
	time   int64
	update schema.UpdateT
}

// check compares the two sides, once the sale has run. The watcher must have seen
// the opening, then exactly the accepted bids, then the close.
func (s *sale) check() error {
	bids := s.acceptedBids()
	want := []schema.UpdateT{{Id: s.auction.Id, Status: schema.StatusOPEN, Revision: s.auction.Revision + 1}}
	for i, accepted := range bids {
		next := want[i]
		next.Price, next.Winner, next.LastUpdate = accepted.bid.Price, accepted.bid.Bidder, accepted.reply.LastUpdate
		next.Bids, next.Revision = next.Bids+1, next.Revision+1
		if accepted.reply != next {
			return fmt.Errorf("the reply to bid %d is %+v, not %+v", next.Bids, accepted.reply, next)
		}
		want = append(want, next)
	}
	closed := want[len(bids)]
	closed.Status, closed.Revision = schema.StatusCLOSED, closed.Revision+1
	want = append(want, closed)

	if len(s.seen) != len(want) {
		return fmt.Errorf("the watcher saw %d updates, but %d bids make %d", len(s.seen), len(bids), len(want))
	}
	for i, seen := range s.seen {
		if seen.update != want[i] {
			return fmt.Errorf("the watcher's update %d is %+v, not %+v", i+1, seen.update, want[i])
		}
	}
	switch {
	case s.closeDelay() < 0:
		return fmt.Errorf("the auction closed %v early", -s.closeDelay())
	case closed.LastUpdate >= s.auction.EndTime:
		return fmt.Errorf("bid %d was accepted after the end", closed.Bids)
	case s.count(beforeKill) == 0 || s.count(afterKill) == 0:
		return errTooSlow
	}
	return nil
}

// acceptedBids is in order of price, which is the only order the rules allow.
func (s *sale) acceptedBids() []acceptedBid {
	var bids []acceptedBid
	for _, b := range s.bidders {
		bids = append(bids, b.accepted...)
	}
	slices.SortFunc(bids, func(a, b acceptedBid) int { return cmp.Compare(a.bid.Price, b.bid.Price) })
	return bids
}

func (s *sale) count(when timing) (n int) {
	for _, accepted := range s.acceptedBids() {
		if accepted.timing == when {
			n++
		}
	}
	return n
}

// result is the update that closed the auction.
func (s *sale) result() *schema.UpdateT { return &s.seen[len(s.seen)-1].update }

// closeDelay is how long after its end the auction closed, in cluster time.
func (s *sale) closeDelay() time.Duration {
	return time.Duration(s.seen[len(s.seen)-1].time - s.auction.EndTime)
}
