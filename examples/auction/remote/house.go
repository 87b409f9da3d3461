// Package remote is a typed client of the auction house. A rejection is a
// [*service.Error] with one of the codes in package schema.
package remote

import (
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

// House is the auction house at the far end of a client. It is safe for concurrent use.
type House struct {
	Client *client.Client
	// IdempotencyKey, if set, goes with each change. So such a House is for one change, and its retries.
	IdempotencyKey string
}

func (h House) call(ctx context.Context, msg []byte) ([]byte, error) {
	return h.Client.Call(ctx, msg, client.WithIdempotencyKey(h.IdempotencyKey))
}

// AddParticipant inserts or renames a participant.
func (h House) AddParticipant(ctx context.Context, id int64, name string) error {
	_, err := h.call(ctx, (&schema.AddParticipantT{Id: id, Name: name}).Message())
	return err
}

// SetMinimumDuration sets how long auctions created from now on must last.
func (h House) SetMinimumDuration(ctx context.Context, d time.Duration) error {
	_, err := h.call(ctx, (&schema.SetMinimumDurationT{Duration: int64(d)}).Message())
	return err
}

// CreateAuction returns the new auction.
func (h House) CreateAuction(ctx context.Context, create *schema.CreateAuctionT) (*schema.AuctionT, error) {
	return callForChange[*schema.AuctionT](ctx, h, create.Message())
}

// Bid returns the auction as the bid left it.
func (h House) Bid(ctx context.Context, bid *schema.BidT) (*schema.UpdateT, error) {
	return callForChange[*schema.UpdateT](ctx, h, bid.Message())
}

// callForChange sends a message whose reply is an event, and returns the event's change.
func callForChange[Change *schema.AuctionT | *schema.UpdateT](ctx context.Context, h House, msg []byte) (Change, error) {
	reply, err := h.call(ctx, msg)
	if err != nil {
		return nil, err
	}
	event, err := schema.Events.Read(reply, schema.GetRootAsEvent)
	if err != nil {
		return nil, err
	}
	change, ok := event.UnPack().Change.Value.(Change)
	if !ok {
		return nil, fmt.Errorf("the reply is an unexpected %v", event.ChangeType())
	}
	return change, nil
}
