package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
)

const (
	catchUpTimeout   = 2 * time.Second
	handoverAttempts = 3
)

// catchUp returns once a replica has applied all that was committed, and then
// only if it is fit for what is asked.
const catchUp rpc.Method[catchUpRequest, rpc.None] = "/lockstep/member/catch-up"

type catchUpRequest struct {
	Group   uint64 `json:"group"`
	Replica uint64 `json:"replica"`
	ToLead  bool   `json:"toLead"`
	// Chosen means that an operator wants it to lead, so it must not hand over to even out the work.
	Chosen bool `json:"chosen"`
}

func (n *Node) serveCatchUp(ctx context.Context, request catchUpRequest) (rpc.None, error) {
	var g *group
	if m := n.member.Load(); m != nil {
		g = m.group(request.Group)
	}
	if g == nil || g.replicaID != request.Replica {
		return rpc.None{}, errors.New("it is not running")
	}
	fit := g.replica.Unsound
	if request.ToLead {
		fit = func() error { return cmp.Or(g.unfit(), g.reluctant()) }
	}
	if err := fit(); err != nil {
		return rpc.None{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if g.raft.CatchUp(ctx) != nil {
		return rpc.None{}, errors.New("it has not caught up")
	}
	if _, term := g.raft.Leader(); request.Chosen {
		g.chosenTerm.Store(term + 1)
	}
	return rpc.None{}, fit()
}

func (n *Node) awaitCaughtUp(ctx context.Context, seat membership.Member, request catchUpRequest) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	request.Replica = seat.Replica
	if _, err := catchUp.Call(ctx, n.rpc, n.peers.Address(seat.ID), request); err != nil {
		return fmt.Errorf("member %d: %w", seat.ID, err)
	}
	return nil
}

// heir is who should take over: a member, or any with 0.
type heir struct {
	member uint64
	chosen bool // by an operator
}

// handover asks the leadership loop to hand over.
type handover struct {
	heir heir
	done chan handoverResult
}

type handoverResult struct {
	leader uint64
	err    error
}

func (g *group) requestHandover(ctx context.Context, to heir) (leader uint64, err error) {
	request := handover{to, make(chan handoverResult, 1)}
	select {
	case g.handovers <- request:
		result := <-request.done
		return result.leader, result.err
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-g.life.Done():
		return 0, errClosed
	}
}

// handOver makes another member the leader. Raft's own transfer works only if the
// heir has applied the whole log, so the sequencer must stop for it. To keep that
// pause short, the heir is found, and nearly caught up, while messages still flow.
func (l *leadership) handOver(to heir) handoverResult {
	ready := catchUpRequest{Group: l.spec.ID, ToLead: true, Chosen: to.chosen}
	for range handoverAttempts {
		if l.termLed() == 0 {
			break
		}
		next, err := l.findHeir(to.member, ready)
		if err != nil {
			return handoverResult{err: fmt.Errorf("no member can take over: %w", err)}
		}
		l.leadIn(0)
		if l.node.awaitCaughtUp(l.life, next, ready) == nil {
			l.raft.OfferLeadership(next.Replica)
			l.awaitOtherLeader()
		}
	}
	if leader, _ := l.leader(); leader != 0 && leader != l.node.config.ID && (to.member == 0 || leader == to.member) {
		return handoverResult{leader: leader}
	}
	return handoverResult{err: rpc.Errorf(http.StatusServiceUnavailable, "the handover did not work")}
}

// findHeir returns the first voter to have caught up.
func (l *leadership) findHeir(only uint64, ready catchUpRequest) (membership.Member, error) {
	type answer struct {
		member membership.Member
		err    error
	}
	ctx, cancel := context.WithCancel(l.life)
	defer cancel()
	answers, asked := make(chan answer, 2*membership.MaxMembers), 0
	for _, listed := range l.seats() {
		if listed.Voter && listed.Replica != l.replicaID && (only == 0 || listed.ID == only) {
			asked++
			go func() { answers <- answer{listed, l.node.awaitCaughtUp(ctx, listed, ready)} }()
		}
	}
	last := answer{err: errors.New("there is no such voter")}
	for ; asked > 0 && last.err != nil; asked-- {
		last = <-answers
	}
	return last.member, last.err
}

// awaitOtherLeader waits for as long as Raft keeps a transfer open.
func (l *leadership) awaitOtherLeader() {
	deadline := time.After(l.node.config.ElectionTimeout * 3 / 2)
	for leader, _ := l.raft.Leader(); leader == 0 || leader == l.replicaID; leader, _ = l.raft.Leader() {
		select {
		case <-l.raft.LeaderChanged():
		case <-time.After(5 * time.Millisecond): // the signal may come before the change shows
		case <-deadline:
			return
		}
	}
}

func (n *Node) transferLeader(ctx context.Context, g *group, to admin.Target) (_ admin.Target, err error) {
	if to.Member != 0 && !slices.ContainsFunc(g.seats(), func(seat membership.Member) bool { return seat.ID == to.Member && seat.Voter }) {
		if _, listed := n.roster().ByID(to.Member); !listed {
			return to, fmt.Errorf("there is no member %d", to.Member)
		}
		return to, fmt.Errorf("member %d is not a voter%s, so it cannot lead", to.Member, g.ofGroup())
	}
	if to.Member != n.config.ID {
		to.Member, err = g.requestHandover(ctx, heir{member: to.Member, chosen: true})
	} else {
		g.chosenTerm.Store(g.termLed())
	}
	return to, err
}
