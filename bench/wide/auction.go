package wide

import (
	"cmp"
	"context"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/house"
	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

var auctionService = target.Service{Role: "auction", New: house.New}

// bids pipelines winning bids, going round that many open auctions.
func bids(ctx context.Context, t *trial, auctions int) error {
	ids, err := openAuctions(ctx, remote.House{Client: t.Client}, auctions)
	if err != nil {
		return err
	}
	// Bid n has price n, so each one wins and each reply can be told from the rest.
	var sent, answered int64
	var fault error
	pipeline := t.Client.Pipeline(func(reply []byte, err error) {
		if answered++; fault == nil && (err != nil || priceIn(reply) != answered) {
			fault = cmp.Or(err, errWrongReply)
		}
	})
	builder := flatbuffers.NewBuilder(0)
	return t.rate(report.MessagesPerSecond, func(d time.Duration) (uint64, error) {
		before := sent
		for done := load.After(d); !done(); {
			for _, id := range ids {
				sent++
				if err := pipeline.Send(ctx, encodeBid(builder, id, sent)); err != nil {
					return 0, err
				}
			}
		}
		if err := pipeline.Flush(ctx); err != nil || fault != nil {
			return 0, cmp.Or(err, fault)
		}
		return uint64(sent - before), t.AwaitApplied(ctx, uint64(sent), t.bidsAt)
	})
}

func openAuctions(ctx context.Context, h remote.House, count int) ([]int64, error) {
	const startsIn = 10 * time.Millisecond
	ids := make([]int64, count)
	err := load.InParallel(ctx, count, func(ctx context.Context, i int) error {
		auction, err := h.CreateAuction(ctx, &schema.CreateAuctionT{
			Creator: schema.Initiator, Name: "lot", Description: "for the benchmark",
			StartTime: schema.FromNow(startsIn), EndTime: schema.Lasting(time.Hour),
		})
		if err == nil {
			ids[i] = auction.Id
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return ids, rig.Sleep(ctx, 2*startsIn)
}

// encodeBid is [schema.BidT.Message] with a builder that is used again.
func encodeBid(b *flatbuffers.Builder, auction, price int64) []byte {
	b.Reset()
	bid := (&schema.BidT{Auction: auction, Bidder: schema.Responder, Price: price}).Pack(b)
	schema.CommandStart(b)
	schema.CommandAddActionType(b, schema.ActionBid)
	schema.CommandAddAction(b, bid)
	b.Finish(schema.CommandEnd(b))
	return b.FinishedBytes()
}

// priceIn returns the price in the reply to a bid, or 0.
func priceIn(reply []byte) int64 {
	var event schema.Event
	var change flatbuffers.Table
	var update schema.Update
	event.Init(reply, flatbuffers.GetUOffsetT(reply))
	if event.ChangeType() != schema.ChangeUpdate || !event.Change(&change) {
		return 0
	}
	update.Init(change.Bytes, change.Pos)
	return update.Price()
}

// bidsAt counts the bids that one replica has accepted.
func (t *trial) bidsAt(ctx context.Context, address string) (count uint64, err error) {
	auctions, err := remote.House{Client: t.Client}.Auctions(ctx, client.StaleAt(address))
	for _, auction := range auctions {
		count += uint64(auction.Bids)
	}
	return count, err
}
