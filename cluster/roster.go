package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/rpc"
)

const rosterCheckInterval = 250 * time.Millisecond

// tendRoster makes Raft match the roster, for as long as this member leads.
func (n *Node) tendRoster(ctx context.Context, m *member) {
	var votes map[uint64]bool // as last read, which is enough to know that nothing is due
	for {
		for m.main.ingress.Leading() && ctx.Err() == nil && (votes == nil || len(n.roster().Plan(votes, n.see)) > 0) {
			replicas, err := m.main.raft.Replicas(ctx)
			if votes = replicas.Votes; err != nil || !n.takeStep(ctx, m, replicas) {
				break
			}
			votes = nil
		}
		select {
		case <-time.After(rosterCheckInterval):
		case <-m.rosterDue:
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) see(listed membership.Member) membership.Sight {
	sight := n.peers.See(listed)
	sight.Hosting = listed.Leaving && n.catalog.Load().Seats(listed.Replica)
	return sight
}

// takeStep reports whether it changed anything. The roster is read after replicas
// was, so it knows of every replica there even if this member has been deposed.
func (n *Node) takeStep(ctx context.Context, m *member, replicas raft.Replicas) bool {
	if n.learnFromLog(m) != nil || m.main.replica.Unsound() != nil {
		return false
	}
	roster := n.roster()
	for _, step := range roster.Plan(replicas.Votes, n.see) {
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
			err = m.main.raft.Add(ctx, replicas, step.Add)
		case step.Promote != 0:
			joiner, _ := roster.ByReplica(step.Promote)
			if err = n.awaitCaughtUp(ctx, joiner, catchUpRequest{Group: catalog.DefaultID}); err == nil {
				err = m.main.raft.Promote(ctx, replicas, step.Promote)
			}
		case step.Remove == m.replicaID:
			err = errors.New("the next leader removes this one")
		default:
			err = m.main.raft.Remove(ctx, replicas, step.Remove)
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
	err := m.main.ingress.Decide(func() (*fb.CommandT, error) {
		if err := n.learnFromLog(m); err != nil {
			return nil, err
		}
		now := n.roster()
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
	_ = n.learnFromLog(m) // the change has been made in any case
	m.main.announce()
	n.peers.Hurry()
	return next, nil
}

func (n *Node) changeMembers(ctx context.Context, main *group, change manage.Change) (roster *membership.Roster, err error) {
	if change.Action != manage.Remove {
		if change.Address, err = conn.CleanReachable(change.Address); err != nil {
			return nil, err
		}
	}
	n.peers.Refresh(ctx)
	defer main.member.rosterDue.Notify()
	roster, err = n.changeRoster(main.member, func(r *membership.Roster) (*membership.Roster, error) {
		switch change.Action {
		case manage.Add:
			return r.Add(change.Member, change.Address, change.Standby)
		case manage.Remove:
			return n.removeMember(r, change.Member)
		case manage.Replace:
			return r.Replace(change.Old, change.Member, change.Address)
		case manage.Move:
			return r.Move(change.Member, change.Address)
		default:
			return nil, fmt.Errorf("%.40q is not add, remove, replace or move", change.Action)
		}
	})
	if errors.Is(err, membership.ErrNoMember) {
		err = rpc.Errorf(http.StatusGone, "%v", err)
	}
	return roster, err
}

// removeMember refuses to remove a member that is down, if a group could not move off it.
func (n *Node) removeMember(r *membership.Roster, id uint64) (*membership.Roster, error) {
	next, err := r.Remove(id, func(listed membership.Member) bool { return n.peers.See(listed).Up(listed) })
	if err != nil || next == r {
		return next, err
	}
	var needy []string
	for _, spec := range n.catalog.Load().Groups {
		if slices.Contains(spec.Lost(n.mayServe(next)), id) {
			needy = append(needy, spec.Name)
		}
	}
	if needy != nil {
		return nil, fmt.Errorf("member %d is down, and these groups have no majority without it: %s; start it first, or drop them", id, admin.Few(needy))
	}
	return next, nil
}

// mayServe returns whether a host is listed, and is not both leaving and down.
func (n *Node) mayServe(r *membership.Roster) func(host uint64) bool {
	return func(host uint64) bool {
		listed, ok := r.ByReplica(host)
		return ok && (!listed.Leaving || n.peers.See(listed).Up(listed))
	}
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
