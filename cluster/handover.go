package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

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
	Replica uint64 `json:"replica"`
	ToLead  bool   `json:"toLead"`
}

func (n *Node) serveCatchUp(ctx context.Context, request catchUpRequest) (rpc.None, error) {
	m := n.member.Load()
	if m == nil || m.replicaID != request.Replica {
		return rpc.None{}, errors.New("it is not running")
	}
	fit := m.replica.Unsound
	if request.ToLead {
		fit = func() error { return cmp.Or(n.unfit(m), n.reluctant()) }
	}
	if err := fit(); err != nil {
		return rpc.None{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if m.group.CatchUp(ctx) != nil {
		return rpc.None{}, errors.New("it has not caught up")
	}
	return rpc.None{}, fit()
}

func (n *Node) awaitCaughtUp(ctx context.Context, listed membership.Member, toLead bool) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if _, err := catchUp.Call(ctx, n.rpc, n.peers.Address(listed.ID), catchUpRequest{listed.Replica, toLead}); err != nil {
		return fmt.Errorf("member %d: %w", listed.ID, err)
	}
	return nil
}

// handover asks the leadership loop to hand over to a member, or to any with 0.
type handover struct {
	to   uint64
	done chan handoverResult
}

type handoverResult struct {
	leader uint64
	err    error
}

func (n *Node) requestHandover(ctx context.Context, m *member, to uint64) (leader uint64, err error) {
	request := handover{to, make(chan handoverResult, 1)}
	select {
	case m.handovers <- request:
		result := <-request.done
		return result.leader, result.err
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-n.life.Done():
		return 0, errClosed
	}
}

// handOver makes another member the leader. Raft's own transfer works only if the
// heir has applied the whole log, so the sequencer must stop for it. To keep that
// pause short, the heir is found, and nearly caught up, while messages still flow.
func (l *leadership) handOver(to uint64) handoverResult {
	for range handoverAttempts {
		if l.termLed(l.m) == 0 {
			break
		}
		heir, err := l.findHeir(to)
		if err != nil {
			return handoverResult{err: fmt.Errorf("no member can take over: %w", err)}
		}
		l.leadIn(0)
		if l.awaitCaughtUp(l.life, heir, true) == nil {
			l.m.group.OfferLeadership(heir.Replica)
			l.awaitOtherLeader()
		}
	}
	if leader, _ := l.leader(l.m); leader != 0 && leader != l.config.ID && (to == 0 || leader == to) {
		return handoverResult{leader: leader}
	}
	return handoverResult{err: rpc.Errorf(http.StatusServiceUnavailable, "the handover did not work")}
}

// findHeir returns the first voter to have caught up.
func (l *leadership) findHeir(only uint64) (membership.Member, error) {
	type answer struct {
		member membership.Member
		err    error
	}
	ctx, cancel := context.WithCancel(l.life)
	defer cancel()
	answers, asked := make(chan answer, membership.MaxMembers), 0
	for _, listed := range l.candidate().Roster.Members {
		if listed.Voter && listed.ID != l.config.ID && (only == 0 || listed.ID == only) {
			asked++
			go func() { answers <- answer{listed, l.awaitCaughtUp(ctx, listed, true)} }()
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
	deadline := time.After(l.config.ElectionTimeout * 3 / 2)
	for leader, _ := l.m.group.Leader(); leader == 0 || leader == l.m.replicaID; leader, _ = l.m.group.Leader() {
		select {
		case <-l.m.host.LeaderChanged():
		case <-time.After(5 * time.Millisecond): // the signal may come before the change shows
		case <-deadline:
			return
		}
	}
}
