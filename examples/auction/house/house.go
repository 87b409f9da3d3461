// Package house is the auction service: participants open auctions and bid in
// them, and timers open, close and remove each auction.
//
// Every handler checks first and changes afterwards, so a rejection leaves no
// trace. The first check that fails gives the error's code.
package house

import (
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

// DefaultMinimumDuration is the shortest auction that a new house accepts.
const DefaultMinimumDuration = 20 * time.Second

type house struct {
	state

	// builder holds the latest event. It is scratch space, reused so that a bid
	// allocates nothing.
	builder *flatbuffers.Builder
}

// state is all that a snapshot holds. The trees hold values, not pointers, so a
// copy of one shares nothing that can change.
type state struct {
	settings     schema.SettingsT
	participants *btree.Map[int64, schema.ParticipantT]
	auctions     *btree.Map[int64, schema.AuctionT]
	accounts     *btree.Map[int64, schema.AccountT] // by participant; empty at version 1
}

// New returns an empty house, which OnStart or OnLoadSnapshot fills.
func New() service.ClusteredService {
	return &house{
		participants: new(btree.Map[int64, schema.ParticipantT]),
		auctions:     new(btree.Map[int64, schema.AuctionT]),
		accounts:     new(btree.Map[int64, schema.AccountT]),
		builder:      flatbuffers.NewBuilder(0),
	}
}

// OnStart implements [service.Starter].
func (h *house) OnStart(service.Cluster) {
	h.settings.MinimumDuration = int64(DefaultMinimumDuration)
	h.participants.Set(schema.Initiator, schema.ParticipantT{Id: schema.Initiator, Name: "initiator"})
	h.participants.Set(schema.Responder, schema.ParticipantT{Id: schema.Responder, Name: "responder"})
}

// OnSessionMessage implements [service.ClusteredService].
func (h *house) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	if err := checkCommand(c.Version(), msg); err != nil {
		return nil, err
	}
	command := schema.GetRootAsCommand(msg, 0)

	// Bids are the hot path, so they are read in place. The rest are unpacked.
	var table flatbuffers.Table
	if command.ActionType() == schema.ActionBid && command.Action(&table) {
		var bid schema.Bid
		bid.Init(table.Bytes, table.Pos)
		return h.bid(c, s, bid.Auction(), bid.Bidder(), bid.Price())
	}
	if action := command.UnPack().Action; action != nil {
		switch action := action.Value.(type) {
		case *schema.AddParticipantT:
			return nil, h.addParticipant(s, action)
		case *schema.SetMinimumDurationT:
			return nil, h.setMinimumDuration(action)
		case *schema.SetBudgetT:
			return nil, h.setBudget(s, action)
		case *schema.CreateAuctionT:
			return h.createAuction(c, s, action)
		case *schema.ListAuctionsT:
			return h.listAuctions(action), nil
		}
	}
	return nil, unknownAction(command.ActionType())
}

func unknownAction(action schema.Action) error {
	return service.Errorf(schema.CodeUnknownMessage, "action %d is unknown", action)
}
