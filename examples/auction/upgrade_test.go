package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

func TestTheHouseIsUpgradedUnderLoadWithNoFailedCall(t *testing.T) {
	f := newFleet(t)
	f.start(oldRelease, 1, 2, 3)
	h := f.dial()
	defer func() { _ = h.Client.Close() }() // not a cleanup, which would find the members gone and wait for them
	load := f.startBidding(h)
	const buyer = schema.Responder
	vase, clock := f.openAuction(h), f.openAuction(h)
	bid := func(auction, price int64) error {
		_, err := h.Bid(f.ctx, &schema.BidT{Auction: auction, Bidder: buyer, Price: price})
		return err
	}
	f.check(bid(vase, 70))

	// Each member becomes the new binary, and the rules stay as they were. Each is made
	// to lead first, since a leader is the hardest to stop.
	for id := uint64(1); id <= nodeCount; id++ {
		f.expectUpgrade(fmt.Sprintf("the binary of member %d supports service versions only up to 1", id))
		f.admin("transfer-leader", fmt.Sprintf(`{"member": %d}`, id))
		f.check(f.members.Stop(id))
		load.awaitProgress()
		f.start(newRelease, id)
		f.expectCode(schema.CodeUnknownMessage, h.SetBudget(f.ctx, buyer, 100))
		f.expectAgreement(1)
	}

	// The budget counts the bid that was made at version 1.
	f.expectUpgrade(`{"from":1,"to":2}`)
	f.check(h.SetBudget(f.ctx, buyer, 100))
	f.expectCode(schema.CodeOverBudget, bid(clock, 31))
	f.check(bid(clock, 20))
	f.expectAgreement(2)

	upgraded := f.status(1).Position
	load.awaitProgress()
	f.expectAgreement(2) // so all have passed that position
	f.check(f.members.Stop(1, 2, 3))
	const refusal = "the cluster runs service version 2 and this binary supports 1 to 1"
	f.launch(oldRelease, 2)
	stopWaiting := context.AfterFunc(f.ctx, func() { f.members.Signal(syscall.SIGKILL, 2) })
	end := f.members.Wait(2)
	if stopWaiting(); end.ExitCode() != 1 || !strings.Contains(f.members.Log(2), refusal) {
		t.Fatalf("an old binary was not refused: %v", end)
	}
	f.start(newRelease, 1, 2, 3)
	for id := uint64(1); id <= nodeCount; id++ {
		if status := f.status(id); status.SnapshotPosition < upgraded {
			t.Fatalf("member %d has no snapshot from after position %d: %+v", id, upgraded, status)
		}
	}
	f.expectCode(schema.CodeOverBudget, bid(clock, 31))
	f.check(bid(clock, 30))
	load.awaitProgress()
	load.finish(h)
	f.expectAgreement(2)
}

func (f *fleet) dial() remote.House {
	c, err := client.Dial(f.ctx, f.members.Addresses(), client.WithSessionTimeout(time.Minute))
	f.check(err)
	return remote.House{Client: c}
}

func (f *fleet) openAuction(h remote.House) int64 {
	auction, err := h.CreateAuction(f.ctx, &schema.CreateAuctionT{
		Creator: schema.Initiator, StartTime: schema.FromNow(1), EndTime: schema.Lasting(time.Hour), Name: "Lot", Description: "As seen",
	})
	f.check(err)
	return auction.Id
}

func (f *fleet) expectCode(code string, err error) {
	f.t.Helper()
	if service.CodeOf(err) != code {
		f.t.Fatalf("got %v, want %s", err, code)
	}
}

func (f *fleet) expectUpgrade(want string) {
	f.t.Helper()
	if answer := f.admin("upgrade", `{"version": 2}`); !strings.Contains(answer, want) {
		f.t.Fatalf("the upgrade's answer is %q, want %q", answer, want)
	}
}

// expectAgreement checks that the members hold the same bytes, at this version, and that none has diverged.
func (f *fleet) expectAgreement(version int) {
	f.t.Helper()
	var states []struct{ Error, Outputs, State string }
	answer := f.admin("verify", "")
	if json.Unmarshal([]byte(answer), &states) != nil || len(states) != nodeCount {
		f.t.Fatalf("verify: %s", answer)
	}
	for i, state := range states {
		if state.State == "" || state != states[0] {
			f.t.Fatalf("the members differ: %s", answer)
		}
		// A divergence stays on record, while an alarm about a restart passes.
		f.eventually("a member has no alarm", func() bool {
			status := f.status(i + 1)
			if status.ServiceVersion != version || status.Fenced || status.Divergence != nil {
				f.t.Fatalf("member %d: %+v", i+1, status)
			}
			return len(status.Alarms) == 0
		})
	}
}

// bidding is bidders who each raise the price of an auction of their own by 1, again
// and again. So a bid that is lost or applied twice shows in the count or is rejected.
type bidding struct {
	fleet        *fleet
	group        errgroup.Group
	stopping     atomic.Bool
	acknowledged map[int64]*atomic.Int64 // by auction
}

func (f *fleet) startBidding(h remote.House) *bidding {
	b := &bidding{fleet: f, acknowledged: map[int64]*atomic.Int64{}}
	for bidder := int64(1); bidder <= 3; bidder++ {
		f.check(h.AddParticipant(f.ctx, bidder, "Bidder"))
		own, auction, count := f.dial(), f.openAuction(h), new(atomic.Int64)
		b.acknowledged[auction] = count
		b.group.Go(func() error {
			defer func() { _ = own.Client.Close() }()
			defer b.stopping.Store(true)
			for price := int64(1); !b.stopping.Load(); price++ {
				update, err := own.Bid(f.ctx, &schema.BidT{Auction: auction, Bidder: bidder, Price: price})
				if err != nil {
					return fmt.Errorf("bid %d failed: %w", price, err)
				} else if update.Bids != price {
					return fmt.Errorf("bid %d left %+v", price, update)
				}
				count.Store(price)
			}
			return nil
		})
	}
	return b
}

func (b *bidding) awaitProgress() {
	b.fleet.t.Helper()
	for _, count := range b.acknowledged {
		target := count.Load() + 20
		b.fleet.eventually("bids are accepted", func() bool { return count.Load() >= target || b.stopping.Load() })
	}
	if b.stopping.Load() {
		b.fleet.check(b.group.Wait())
	}
}

// finish stops the bidders, and checks that the house holds exactly the bids that it acknowledged.
func (b *bidding) finish(h remote.House) {
	b.fleet.t.Helper()
	b.stopping.Store(true)
	b.fleet.check(b.group.Wait())
	auctions, err := h.Auctions(b.fleet.ctx)
	b.fleet.check(err)
	held := map[int64]int64{}
	for _, auction := range auctions {
		held[auction.Id] = auction.Bids
	}
	for id, count := range b.acknowledged {
		if held[id] != count.Load() {
			b.fleet.t.Errorf("auction %d has %d bids, and %d were acknowledged", id, held[id], count.Load())
		}
	}
}
