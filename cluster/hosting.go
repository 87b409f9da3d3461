package cluster

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/catalog"
)

// groupsAtOnce start, or take their last snapshots, together.
const groupsAtOnce = 8

// resumeGroups starts the replicas that the stored catalog seats here, and erases any other.
func (n *Node) resumeGroups(ctx context.Context, m *member) error {
	seats := map[uint64]uint64{catalog.DefaultID: m.replicaID}
	for _, spec := range n.catalog.Load().Groups {
		if seat, seated := spec.SeatOn(m.replicaID); seated {
			seats[spec.ID] = seat.Replica
		}
	}
	if err := m.host.Prune(ctx, seats); err != nil {
		return fmt.Errorf("cannot erase a group that has left this member: %w", err)
	}
	return n.startGroups(ctx, m, func(*group) {})
}

// hostGroups keeps the member's replicas as the catalog has them, until ctx ends.
func (n *Node) hostGroups(ctx context.Context, m *member) error {
	for {
		for _, g := range m.all() {
			if !g.seated() && g.retired.CompareAndSwap(false, true) {
				n.work(g.erase)
			}
		}
		var roomAgain <-chan time.Time
		if err := n.startGroups(ctx, m, (*group).run); err != nil {
			return err
		}
		if len(n.unstarted(m)) > len(*n.unfitGroups.Load()) {
			roomAgain = time.After(healthInterval)
		}
		select {
		case <-roomAgain:
		case <-m.hostingDue:
		case <-ctx.Done():
			return nil
		}
	}
}

// whyNot says why this member cannot start its replica of a group, or is nil. That
// stops no other group, and this one can still be moved or dropped.
func (n *Node) whyNot(spec catalog.Group) error {
	k := n.options.Kind(spec.Kind)
	if k == nil {
		return fmt.Errorf("this binary has no kind %q, so its replica here does not run: start one that has", spec.Kind)
	}
	return k.Try(spec.Name)
}

// startGroups leaves out a group whose earlier replica is still being erased.
func (n *Node) startGroups(ctx context.Context, m *member, started func(*group)) error {
	var starts errgroup.Group
	starts.SetLimit(groupsAtOnce)
	unfit := map[uint64]error{}
	defer n.unfitGroups.Store(&unfit)
	for _, spec := range n.catalog.Load().Groups {
		seat, seated := spec.SeatOn(m.replicaID)
		if !seated || m.group(spec.ID) != nil || ctx.Err() != nil {
			continue
		}
		if n.disk.State().Low && !m.host.Stores(spec.ID, seat.Replica) { // a start that cannot write would stop the node
			continue
		}
		if err := n.whyNot(spec); err != nil {
			unfit[spec.ID] = err
			continue
		}
		starts.Go(func() error {
			g := n.newGroup(m, spec, seat.Replica)
			err := g.start(ctx, false)
			if err == nil {
				started(g)
			}
			return err
		})
	}
	return starts.Wait()
}

// erase ends a replica that has been dropped or moved away. The next start finishes what it does not.
func (g *group) erase(ctx context.Context) error {
	m := g.member
	g.end()
	m.host.StopGroup(g.raft)
	g.workers.Wait()
	if err := m.host.Erase(ctx, g.spec.ID, g.replicaID); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return g.named(fmt.Errorf("cannot erase it: %w", err))
	}
	m.mu.Lock()
	delete(m.groups, g.spec.ID)
	m.mu.Unlock()
	m.hostingDue.Notify()
	g.log.Debug().Msg("erased this member's replica")
	return g.close()
}

// unstarted returns the groups that the catalog seats here for good, and that do not run here.
func (n *Node) unstarted(m *member) (specs []catalog.Group) {
	for _, spec := range n.catalog.Load().Groups {
		seat, seated := spec.SeatOn(m.replicaID)
		if g := m.group(spec.ID); seated && !seat.Leaving && (g == nil || g.replicaID != seat.Replica) {
			specs = append(specs, spec)
		}
	}
	return specs
}
