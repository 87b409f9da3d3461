package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/raft"
)

const (
	joinCheckInterval = 10 * time.Millisecond
	// joinPatience is how long a reason to wait must last before it is logged.
	joinPatience = time.Second
	// damagePatience is how long a member with damaged files looks for others to heal from.
	damagePatience = 2 * time.Second
)

func (n *Node) candidate() membership.Candidate { return *n.self.Load() }

// introduction is what this member tells others of itself.
func (n *Node) introduction() membership.Candidate {
	self := n.candidate()
	self.Disputing = slices.ContainsFunc(n.groups(), (*group).disputing)
	return self
}

// changeIdentity runs a change to the directory, and shows the result to the
// rest of the node. It returns an error if the member is no longer in its cluster.
func (n *Node) changeIdentity(change func() error) error {
	n.dirMu.Lock()
	defer n.dirMu.Unlock()
	if n.dir == nil {
		return errClosed
	}
	if err := change(); err != nil {
		return err
	}
	identity, self := n.dir.Identity(), n.candidate()
	self.Incarnation, self.Restored, self.Cluster = identity.Incarnation, identity.Restored, identity.Cluster
	n.self.Store(&self)
	n.catalog.Store(cmp.Or(identity.Catalog, &catalog.Catalog{}))
	n.peers.Update()
	if self.Roster == nil {
		return nil
	}
	if _, listed := self.Roster.ByReplica(identity.Replica); listed {
		return nil
	}
	if _, replaced := self.Roster.ByID(self.Member); replaced {
		return fmt.Errorf("member %d has since joined with another directory, so %s is out of date: start it on that one, or on an empty one", self.Member, n.config.Dir)
	}
	return fmt.Errorf("member %d has been removed from the cluster: delete %s; to bring it back, add it and start it on an empty directory", self.Member, n.config.Dir)
}

// heard takes in what another member says of itself.
func (n *Node) heard(other membership.Candidate) {
	if other.Disputing {
		for _, g := range n.groups() {
			g.guard.Wake()
		}
	}
	self := n.candidate()
	if self.Founding == nil || other.Founding == nil || other.Roster == nil {
		return
	}
	listed, _ := other.Roster.ByID(self.Member)
	switch ours := other.Founding.ClusterID() == self.Founding.ClusterID(); {
	case ours && other.Roster.Version > self.Roster.Version:
		n.learnRoster(other.Roster)
	case !ours && listed.Address == self.Address && len(self.Roster.Members) == 1 && self.Restored == "":
		n.stop(fmt.Errorf("this member has founded a cluster by itself, but cluster %s counts it as its member %d: "+
			"to join that, start it on an empty directory with the others in --members", other.Founding.ClusterID(), self.Member))
	}
}

// join waits until the node's empty directory can found a cluster or join one, and does.
func (n *Node) join(ctx context.Context) error {
	if len(n.config.Members) == 1 { // it has nobody to ask, so a cluster that it founded and that grew must call
		select {
		case <-time.After(2 * peers.MaxRetryInterval):
		case <-ctx.Done():
			return nil
		}
	}
	var logged string
	for since := time.Now(); ; {
		cluster, waiting := membership.Decide(n.candidate(), n.peers.Candidates(), n.config.Members)
		if waiting == "" {
			n.waiting.Store(nil)
			if err := n.changeIdentity(func() error { return n.dir.Join(cluster) }); err != nil {
				return err
			}
			n.log.Info().Str("cluster", cluster.Founding.ClusterID()).Msg("joined the cluster")
			return n.startMember(ctx)
		}
		waiting = cmp.Or(n.peers.Mismatch(), waiting)
		if last := n.waiting.Swap(&waiting); last == nil || *last != waiting {
			since = time.Now()
		} else if waiting != logged && time.Since(since) > joinPatience {
			logged = waiting
			n.log.Warn().Msg(waiting)
		}
		select {
		case <-time.After(joinCheckInterval):
		case <-ctx.Done():
			return nil
		}
	}
}

// resume starts a member that has run before. If its files are damaged and the
// others can do without them, it sets them aside, and leaves the directory empty.
func (n *Node) resume(ctx context.Context) error {
	damage := n.startMember(ctx)
	if !raft.IsDamage(damage) {
		return damage
	}
	if needy := n.awaitSpared(ctx); needy != "" && needy != catalog.DefaultName {
		return fmt.Errorf("%w: it cannot heal, as the group %s has no majority without it: start that group's other members, drop the group, or put this member's own files back unchanged", damage, needy)
	} else if needy != "" {
		return fmt.Errorf("%w: start a majority of the other members, and then this one, which will heal from them; or put its own files back unchanged", damage)
	}
	return n.changeIdentity(func() error {
		aside, err := n.dir.SetAside()
		n.log.Error().Err(damage).Str("aside", aside).Msg("the member's files are damaged, so they are set aside and it joins as a new replica")
		return err
	})
}

// awaitSpared waits a while until, in each of this member's groups, the other voters are a majority,
// and one of them is sound. It returns a group in which they are not, or else "".
func (n *Node) awaitSpared(ctx context.Context) (needy string) {
	voters, _ := n.peers.Voters()
	needy = catalog.DefaultName
	for deadline := time.Now().Add(damagePatience); voters > 1 && ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(joinCheckInterval) {
		if needy = catalog.DefaultName; n.canDoWithout(needy, n.roster().Members) {
			groups := n.share(ctx, nil, false).Groups // its own may have moved or gone since it stored them
			at := slices.IndexFunc(groups, func(spec catalog.Group) bool { return !n.canDoWithout(spec.Name, seats(&spec)) })
			if at < 0 {
				return ""
			}
			needy = groups[at].Name
		}
	}
	return needy
}

func (n *Node) canDoWithout(name string, seats []membership.Member) bool {
	voters, running, sound, seated := 0, 0, false, false
	for _, seat := range seats {
		if seated = seated || seat.ID == n.config.ID; !seat.Voter {
			continue
		}
		voters++
		if report, known := n.reportOf(name, seat); known && report.reachable {
			running, sound = running+1, sound || !report.Fenced
		}
	}
	return !seated || sound && running > voters/2
}

func isRunning(report *peers.Report) bool { return report.Reachable && report.Running }
