package formattest

import (
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/house"
	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
)

var auctionExample = example{newService: house.New, fill: fillAuction, check: checkAuction}

func fillAuction(t *testing.T, live *testnodes.Cluster, snapshot func()) {
	const ada = 7
	ctx, h := live.Ctx, remote.House{Client: live.Dial().Client}
	create := func(name string, start, length time.Duration) int64 {
		auction, err := h.CreateAuction(ctx, &schema.CreateAuctionT{
			Creator: schema.Initiator, Name: name, Description: "old", StartTime: schema.FromNow(start), EndTime: schema.Lasting(length),
		})
		must(t, err)
		return auction.Id
	}
	bid := func(auction, bidder, price int64) error {
		_, err := h.Bid(ctx, &schema.BidT{Auction: auction, Bidder: bidder, Price: price})
		return err
	}
	must(t, h.AddParticipant(ctx, ada, "ada"))
	must(t, h.SetBudget(ctx, ada, 100))
	vase, lamp := create("vase", time.Millisecond, time.Hour), create("lamp", soon, time.Hour)
	live.Eventually("the first auction takes a bid", func() bool { return bid(vase, ada, 60) == nil })

	snapshot()
	testnodes.Equal(t, service.CodeOf(bid(lamp, ada, 50)), schema.CodeOverBudget)
	must(t, bid(lamp, ada, 40))
	must(t, bid(lamp, schema.Responder, 45))
	create("rug", time.Hour, time.Hour)
}

func checkAuction(t *testing.T, groups replayed) {
	answer := groups.ask(t, client.DefaultGroup, (&schema.ListAuctionsT{}).Query())
	var rows []string
	for _, a := range schema.GetRootAsAuctionPage(answer, 0).UnPack().Rows {
		rows = append(rows, fmt.Sprintf("%s %v: %d bids, %d by %d", a.Name, a.Status, a.Bids, a.Price, a.Winner))
	}
	testnodes.Equal(t, fmt.Sprintf("%q", rows), `["vase OPEN: 1 bids, 60 by 7" "lamp OPEN: 2 bids, 45 by 501" "rug PRE_OPEN: 0 bids, 0 by 0"]`)
}
