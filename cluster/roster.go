package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/ingress"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
)

const rosterCheckInterval = 250 * time.Millisecond

// tendRoster makes Raft match the roster, for as long as this member leads.
func (n *Node) tendRoster(ctx context.Context, m *member) {
	var votes map[uint64]bool // as last read, which is enough to know that nothing is due
	for {
		for m.ingress.Leading() && ctx.Err() == nil && (votes == nil || len(n.roster(m).Plan(votes, n.peers.See)) > 0) {
			replicas, err := m.group.Replicas(ctx)
			if votes = replicas.Votes; err != nil || !n.takeStep(ctx, m, replicas) {
				break
			}
			votes = nil
		}
		select {
		case <-time.After(rosterCheckInterval):
		case <-m.rosterChanged:
		case <-ctx.Done():
			return
		}
	}
}

// takeStep reports whether it changed anything. The roster is read after replicas
// was, so it knows of every replica there even if this member has been deposed.
func (n *Node) takeStep(ctx context.Context, m *member, replicas raft.Replicas) bool {
	roster := n.roster(m)
	if m.replica.Unsound() != nil {
		return false
	}
	for _, step := range roster.Plan(replicas.Votes, n.peers.See) {
		var err error
		switch {
		case step.Roster != nil:
			_, err = n.changeRoster(m, func(now *membership.Roster) (*membership.Roster, error) {
				if now.Version != roster.Version {
					return now, nil
				}
				return step.Roster, nil
			})
		case step.Add != 0:
			err = m.group.Add(ctx, replicas, step.Add)
		case step.Promote != 0:
			joiner, _ := roster.ByReplica(step.Promote)
			if err = n.awaitCaughtUp(ctx, joiner, false); err == nil {
				err = m.group.Promote(ctx, replicas, step.Promote)
			}
		case step.Remove == m.replicaID:
			err = errors.New("the next leader removes this one")
		default:
			err = m.group.Remove(ctx, replicas, step.Remove)
		}
		if err == nil {
			return true
		}
		n.log.Debug().Err(err).Msg("a change of members must wait")
	}
	return false
}

// changeRoster commits what change makes of the present roster.
func (n *Node) changeRoster(m *member, change func(*membership.Roster) (*membership.Roster, error)) (*membership.Roster, error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	var next *membership.Roster
	err := m.ingress.Decide(func() (*fb.CommandT, error) {
		now := n.roster(m)
		var err error
		if next, err = change(now); err != nil || next == now {
			return nil, err
		}
		encoded, err := json.Marshal(next)
		return &fb.CommandT{Roster: string(encoded)}, err
	})
	if err != nil {
		return nil, err
	}
	n.roster(m)
	n.announce(m)
	n.peers.Hurry()
	return next, nil
}

func (n *Node) changeMembers(ctx context.Context, m *member, change admin.Change) (_ *membership.Roster, err error) {
	if !m.ingress.Leading() {
		return nil, ingress.ErrNotLeading
	}
	if change.Action != admin.Remove {
		if change.Address, err = conn.CleanReachable(change.Address); err != nil {
			return nil, err
		}
	}
	n.peers.Refresh(ctx)
	defer m.rosterChanged.Notify()
	return n.changeRoster(m, func(r *membership.Roster) (*membership.Roster, error) {
		switch change.Action {
		case admin.Add:
			return r.Add(change.Member, change.Address, change.Standby)
		case admin.Remove:
			return r.Remove(change.Member, func(listed membership.Member) bool { return n.peers.See(listed).Up(listed) })
		case admin.Replace:
			return r.Replace(change.Old, change.Member, change.Address)
		case admin.Move:
			return r.Move(change.Member, change.Address)
		default:
			return nil, fmt.Errorf("%.40q is not add, remove, replace or move", change.Action)
		}
	})
}

// addresses returns where clients may find each member.
func (n *Node) addresses() (addresses []string) {
	if roster := n.candidate().Roster; roster != nil {
		for _, listed := range roster.Members {
			addresses = append(addresses, n.peers.Address(listed.ID))
		}
		return addresses
	}
	for _, id := range n.config.memberIDs() {
		addresses = append(addresses, n.config.Members[id])
	}
	return addresses
}

// announce keeps the clients' picture of the cluster fresh.
func (n *Node) announce(m *member) {
	m.ingress.Announce(fb.NoticeT{Members: n.addresses(), Refusing: n.diskRefusal()})
}
