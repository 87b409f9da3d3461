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
)

const (
	joinCheckInterval = 10 * time.Millisecond
	// joinPatience is how long a reason to wait must last before it is logged.
	joinPatience = time.Second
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
		_ = n.adoptRoster(other.Roster) // the next poll tells it again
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
			if own := n.candidate().Incarnation; !slices.ContainsFunc(cluster.Founding.Founders, func(f membership.Founder) bool { return f.Incarnation == own }) {
				n.log.Warn().Str("dir", n.config.Dir).Msg("the directory was empty, so this member copies the cluster's state; any earlier directory of its own is now out of date")
			}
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

func isRunning(report *peers.Report) bool { return report.Reachable && report.Running }
