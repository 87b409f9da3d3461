package remote

import (
	"context"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

// Watch returns every auction, and a feed of exactly the events that those rows
// do not yet reflect. ctx covers only this call.
//
// No one reply can hold any number of auctions. So the watch's reply is the first
// page, and queries fetch the rest. Those pages are newer than the start of the
// stream, and the feed uses each row's revision to drop the overlap.
func (h House) Watch(ctx context.Context) ([]*schema.AuctionT, *Feed, error) {
	first, stream, err := h.Client.Watch(ctx, schema.Topic, (&schema.ListAuctionsT{}).Message())
	if err != nil {
		return nil, nil, err
	}
	auctions, err := h.auctionsFrom(ctx, first)
	if err != nil {
		stream.Close()
		return nil, nil, err
	}
	feed := &Feed{stream: stream, listed: make(map[int64]int64, len(auctions))}
	for _, auction := range auctions {
		feed.listed[auction.Id] = auction.Revision
	}
	return auctions, feed, nil
}

// Feed is the house's events, each once and in order.
type Feed struct {
	stream *client.Stream
	listed map[int64]int64 // by auction id, the revision that Watch returned
}

// Next waits for an event, whose change is a [*schema.AuctionT] or a
// [*schema.UpdateT]. It fails as [client.Stream.Next] does.
func (f *Feed) Next(ctx context.Context) (*schema.EventT, error) {
	for {
		data, err := f.stream.Next(ctx)
		if err != nil {
			return nil, err
		}
		table, err := schema.Events.Read(data, schema.GetRootAsEvent)
		if err != nil {
			return nil, err
		}
		if event := table.UnPack(); f.isNews(event) {
			return event, nil
		}
	}
}

// Close ends the watch.
func (f *Feed) Close() { f.stream.Close() }

func (f *Feed) isNews(event *schema.EventT) bool {
	switch change := event.Change.Value.(type) {
	case *schema.AuctionT:
		return change.Revision > f.listed[change.Id]
	case *schema.UpdateT:
		return change.Revision > f.listed[change.Id]
	default:
		return false
	}
}
