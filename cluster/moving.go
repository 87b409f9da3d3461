package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/rpc"
)

const moveCheckInterval = 100 * time.Millisecond

// recordFact is answered by the default group's leader.
const recordFact rpc.Method[catalog.Fact, rpc.None] = "/lockstep/member/record"

func (n *Node) record(_ context.Context, main *group, fact catalog.Fact) (rpc.None, error) {
	return rpc.None{}, n.changeCatalog(main.member, func(now *catalog.Catalog) (*catalog.Catalog, error) {
		return now.Record(fact).Plan(n.sites()), nil
	})
}

// tendSeats makes a group's Raft membership match the catalog, for as long as this member leads it.
func (g *group) tendSeats(ctx context.Context) {
	for {
		var again <-chan time.Time
		if spec := g.placement(); spec != nil && slices.ContainsFunc(spec.Seats, func(seat catalog.Seat) bool { return !seat.Stays() }) {
			if again = time.After(moveCheckInterval); g.ingress.Leading() && g.moveOn(ctx, spec) {
				again = time.After(0)
			}
		}
		select {
		case <-again:
		case <-g.seatsChanged:
		case <-ctx.Done():
			return
		}
	}
}

// moveOn takes the first step that works, and reports whether Raft has changed.
func (g *group) moveOn(ctx context.Context, spec *catalog.Group) bool {
	replicas, err := g.raft.Replicas(ctx)
	if err != nil {
		return false
	}
	for _, step := range spec.Steps(replicas.Votes, replicas.Removed, g.isUp) {
		switch {
		case step.Record != nil:
			err = g.record(ctx, *step.Record)
		case step.Add != 0:
			err = g.raft.Add(ctx, replicas, step.Add)
		case step.Promote != 0:
			if err = g.node.awaitCaughtUp(ctx, g.seatOf(step.Promote), catchUpRequest{Group: spec.ID}); err == nil {
				err = g.raft.Promote(ctx, replicas, step.Promote)
			}
		case step.Remove == g.replicaID:
			err = errors.New("the next leader removes this one")
		default:
			err = g.raft.Remove(ctx, replicas, step.Remove)
		}
		if err == nil {
			return step.Record == nil
		}
		g.log.Debug().Err(err).Msg("a move must wait")
	}
	return false
}

func (g *group) isUp(seat catalog.Seat) bool {
	return seat.Replica == g.replicaID ||
		time.Since(g.raft.Follower(seat.Replica).Heard) < g.node.config.ElectionTimeout && !g.node.peers.Report(seat.Member).Disk.Low
}

func (g *group) record(ctx context.Context, fact catalog.Fact) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	leader, _ := g.member.main.leader()
	if leader == 0 {
		return errors.New("the default group has no leader")
	}
	_, err := ofCluster(recordFact, g.member).Call(ctx, g.node.rpc, g.node.peers.Address(leader), fact)
	return err
}
