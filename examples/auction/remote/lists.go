package remote

import (
	"context"
	"math"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

// Participants returns every participant, by ascending id. Each page is read at its own moment.
func (h House) Participants(ctx context.Context, options ...client.QueryOption) ([]*schema.ParticipantT, error) {
	var rows []*schema.ParticipantT
	for next := new(int64(math.MinInt64)); next != nil; {
		answer, err := h.Client.Query(ctx, (&schema.ListParticipantsT{From: *next}).Query(), options...)
		if err != nil {
			return nil, err
		}
		page, err := schema.ParticipantPages.Read(answer, schema.GetRootAsParticipantPage)
		if err != nil {
			return nil, err
		}
		rows, next = append(rows, page.UnPack().Rows...), page.Next()
	}
	return rows, nil
}

// Auctions returns every auction, by ascending id. Each page is read at its own moment.
func (h House) Auctions(ctx context.Context, options ...client.QueryOption) ([]*schema.AuctionT, error) {
	first, err := h.Client.Query(ctx, (&schema.ListAuctionsT{}).Query(), options...)
	if err != nil {
		return nil, err
	}
	return h.auctionsFrom(ctx, first, options...)
}

// auctionsFrom returns the rows of an encoded page and of all those after it.
func (h House) auctionsFrom(ctx context.Context, answer []byte, options ...client.QueryOption) ([]*schema.AuctionT, error) {
	var rows []*schema.AuctionT
	for {
		page, err := schema.AuctionPages.Read(answer, schema.GetRootAsAuctionPage)
		if err != nil {
			return nil, err
		}
		rows = append(rows, page.UnPack().Rows...)
		next := page.Next()
		if next == nil {
			return rows, nil
		}
		if answer, err = h.Client.Query(ctx, (&schema.ListAuctionsT{From: *next}).Query(), options...); err != nil {
			return nil, err
		}
	}
}
