package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

const (
	// killAtBid is the bid after which the leader dies, about a second in.
	killAtBid = 60
	// The story tells of the first few bids on each side of the kill, and then of one in so many.
	bidsToldInFull = 3
	bidsPerMention = 75
)

// sale is the demo's auction: bidders and a watcher, each with a client of its own.
type sale struct {
	demo    *demo
	house   remote.House // the watcher's
	feed    *remote.Feed
	auction *schema.AuctionT
	bidders []*bidder

	price  atomic.Int64 // the last that the watcher saw
	timing atomic.Int32 // a timing: how far the kill has got

	victim uint64
	seen   []sighting
}

type bidder struct {
	id       int64
	name     string
	house    remote.House
	accepted []acceptedBid
}

func (d *demo) openSale(ctx context.Context, house remote.House, duration time.Duration) (s *sale, err error) {
	s = &sale{demo: d, house: house}
	for i, name := range []string{"Ada", "Grace", "Edsger"} {
		b := &bidder{id: int64(i + 1), name: name}
		if b.house, err = d.dial(ctx); err != nil {
			return nil, err
		}
		if err := b.house.AddParticipant(ctx, b.id, b.name); err != nil {
			return nil, err
		}
		s.bidders = append(s.bidders, b)
	}
	if _, s.feed, err = house.Watch(ctx); err != nil {
		return nil, err
	}
	if err := house.SetMinimumDuration(ctx, duration); err != nil {
		return nil, err
	}
	s.auction, err = house.CreateAuction(ctx, &schema.CreateAuctionT{
		Creator:     schema.Initiator,
		StartTime:   after(0),
		EndTime:     schema.Lasting(duration),
		Name:        "Brass telescope",
		Description: "One careful owner",
	})
	if err != nil {
		return nil, err
	}
	d.say("A brass telescope goes on sale for %v. Ada, Grace and Edsger bid, and a fourth client watches.", duration)
	return s, nil
}

// run returns once the auction has closed. No client here handles a failover:
// to them it is a pause.
func (s *sale) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, b := range s.bidders {
		group.Go(func() error { return s.keepBidding(ctx, b) })
	}
	group.Go(func() error { return s.watch(ctx) })
	return group.Wait()
}

func (s *sale) keepBidding(ctx context.Context, b *bidder) error {
	for {
		if err := pause(ctx, 20*time.Millisecond+rand.N(60*time.Millisecond)); err != nil {
			return err
		}
		bid := schema.BidT{Auction: s.auction.Id, Bidder: b.id, Price: s.price.Load() + 1 + rand.Int64N(9)}
		sent := s.timing.Load()
		reply, err := b.house.Bid(ctx, &bid)
		switch {
		case err == nil:
			b.accepted = append(b.accepted, acceptedBid{bid: bid, reply: *reply, timing: between(timing(sent), timing(s.timing.Load()))})
		case errors.Is(err, &service.Error{Code: schema.CodeInvalidPrice}): // another bidder was quicker
		case errors.Is(err, &service.Error{Code: schema.CodeAuctionNotOpen}):
			return nil
		default:
			return fmt.Errorf("%s's bid: %w", b.name, err)
		}
	}
}

// watch records and tells of the auction's updates until it closes, and kills
// the leader on the way.
func (s *sale) watch(ctx context.Context) error {
	for {
		event, err := s.feed.Next(ctx)
		if err != nil {
			return fmt.Errorf("the watcher: %w", err)
		}
		update, ok := event.Change.Value.(*schema.UpdateT)
		if !ok {
			continue
		}
		s.seen = append(s.seen, sighting{time: event.Time, update: *update})
		s.price.Store(update.Price)
		if update.Status == schema.StatusCLOSED {
			return nil
		}
		if err := s.noteBid(ctx, update); err != nil {
			return err
		}
	}
}

func (s *sale) noteBid(ctx context.Context, update *schema.UpdateT) error {
	n := update.Bids
	if n > 0 && (n <= bidsToldInFull || n%bidsPerMention == 0 || n >= killAtBid && n <= killAtBid+bidsToldInFull) {
		s.demo.say("  Bid %d: %s offers %d.", n, s.nameOf(update.Winner), update.Price)
	}
	if n == killAtBid {
		return s.killLeader(ctx)
	}
	return nil
}

// killLeader returns once another node leads. The bidders carry on meanwhile.
func (s *sale) killLeader(ctx context.Context) (err error) {
	if s.victim, err = s.demo.nodes.at(s.house.Client.Leader()); err != nil {
		return err
	}
	s.timing.Store(int32(acrossKill))
	s.demo.nodes.Kill(s.victim)
	s.timing.Store(int32(afterKill))
	killed := time.Now()
	s.demo.say("Node %d, the leader, is killed with SIGKILL in mid-bidding.", s.victim)

	// Any message will do, since only a leader can answer. This one changes nothing.
	if _, err := s.house.Client.Call(ctx, (&schema.ListAuctionsT{}).Message()); err != nil {
		return err
	}
	successor, err := s.demo.nodes.at(s.house.Client.Leader())
	if err != nil {
		return err
	}
	if successor == s.victim {
		return fmt.Errorf("node %d still leads, though it is dead", successor)
	}
	s.demo.say("Node %d takes over, %v later. The clients find it by themselves.", successor, time.Since(killed).Round(time.Millisecond))
	return nil
}

func (s *sale) nameOf(id int64) string {
	for _, b := range s.bidders {
		if b.id == id {
			return b.name
		}
	}
	return fmt.Sprint("participant ", id)
}
