package house

import (
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

// bid allocates nothing when it accepts.
func (h *house) bid(c service.Cluster, from service.Caller, id, bidder, price int64) ([]byte, error) {
	now := c.Time().UnixNano()
	auction, exists := h.auctions.Get(id)
	switch {
	case !exists:
		return nil, service.Errorf(schema.CodeUnknownAuction, "there is no auction %d", id)
	case now < auction.StartTime:
		return nil, service.Errorf(schema.CodeAuctionNotOpen, "auction %d opens at %s", id, format(schema.Time(auction.StartTime)))
	case now >= auction.EndTime:
		return nil, service.Errorf(schema.CodeAuctionNotOpen, "auction %d closed at %s", id, format(schema.Time(auction.EndTime)))
	}
	if err := h.checkActor(from, bidder); err != nil {
		return nil, err
	}
	switch {
	case price <= auction.Price: // which is never below 0
		return nil, service.Errorf(schema.CodeInvalidPrice, "the price must be above %d", auction.Price)
	case bidder == auction.Creator:
		return nil, service.Errorf(schema.CodeCannotSelfBid, "participant %d created auction %d", bidder, id)
	}

	if c.Version() >= budgetVersion {
		if err := h.takeLead(&auction, bidder, price); err != nil {
			return nil, err
		}
	}
	auction.Price, auction.Winner, auction.LastUpdate = price, bidder, now
	auction.Bids++
	return h.commitUpdate(c, &auction), nil
}
