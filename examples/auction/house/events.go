package house

import (
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

// commitNew stores a new auction and publishes it. It returns the event, which
// is valid until the next one.
func (h *house) commitNew(c service.Cluster, auction *schema.AuctionT) []byte {
	auction.Revision = 1
	h.auctions.Set(auction.Id, *auction)
	h.builder.Reset()
	return h.publish(c, schema.ChangeAuction, auction.Pack(h.builder))
}

// commitUpdate is commitNew for a changed auction. Its event leaves out what never changes.
func (h *house) commitUpdate(c service.Cluster, auction *schema.AuctionT) []byte {
	auction.Revision++
	h.auctions.Set(auction.Id, *auction)
	update := auction.Update()
	h.builder.Reset()
	return h.publish(c, schema.ChangeUpdate, update.Pack(h.builder))
}

func (h *house) publish(c service.Cluster, kind schema.Change, change flatbuffers.UOffsetT) []byte {
	b := h.builder
	schema.EventStart(b)
	schema.EventAddTime(b, c.Time().UnixNano())
	schema.EventAddChange(b, change)
	schema.EventAddChangeType(b, kind)
	b.Finish(schema.EventEnd(b))
	c.Publish(schema.Topic, b.FinishedBytes())
	return b.FinishedBytes()
}
