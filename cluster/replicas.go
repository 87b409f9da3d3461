package cluster

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/membership"
)

// census is the voters that stay, as their leader sees them.
type census struct {
	voters, live int
	// synced have the entry asked about on disk, and lacking are live and do not.
	synced, lacking int
}

// isLive is for the leader. A follower is live while it answers, has room on its disk and does not hang.
func (g *group) isLive(seat membership.Member) bool {
	patience, whole := 2*g.node.config.ElectionTimeout, g.node.peers.Report(seat.ID)
	// A new leader has yet to hear from some of those that are up.
	answers := time.Since(g.raft.Follower(seat.Replica).Heard) < patience || whole.Reachable && time.Since(*g.ledSince.Load()) < patience
	return seat.Replica == g.replicaID || answers && !whole.Disk.Low && !whole.Group(g.spec.Name).Hung
}

// count is for the leader.
func (g *group) count(index uint64) (c census) {
	_, term := g.raft.Leader()
	for _, seat := range g.seats() {
		if !seat.Voter || seat.Leaving && !g.isDefault() {
			continue
		}
		follower, live := g.raft.Follower(seat.Replica), g.isLive(seat)
		if c.voters++; live {
			c.live++
		}
		if seat.Replica == g.replicaID || follower.Term == term && follower.Synced >= index {
			c.synced++
		} else if live {
			c.lacking++
		}
	}
	return c
}

// awaitReplicas returns once the voters that a client waits for have all that has been applied here.
func (g *group) awaitReplicas(ctx context.Context, wait *fb.QueriesT) error {
	index := g.replica.Progress().Index
	recount := time.NewTicker(g.node.config.ElectionTimeout / 4)
	defer recount.Stop()
	for {
		answered := g.raft.NextAnswer()
		c := g.count(index)
		needed, err := wire.Needed(wait, c.voters, c.synced+c.lacking)
		if err != nil {
			g.announce() // so that the next such call is refused before it is sent
			return err
		} else if c.synced >= needed {
			return nil
		}
		select {
		case <-answered:
		case <-recount.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// announce keeps the clients' picture of the cluster fresh.
func (g *group) announce() {
	c := g.count(0)
	g.ingress.Announce(fb.NoticeT{Members: g.node.addresses(), Refusing: g.diskRefusal(), Voters: uint32(c.voters), Live: uint32(c.live)})
}
