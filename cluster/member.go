package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/ingress"
	"github.com/lockstep/lockstep/internal/compaction"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
)

const (
	defaultGroupID = 1

	foundingCheckInterval = 10 * time.Millisecond
	// foundingPatience is how long a reason to wait must last before it is logged.
	foundingPatience = time.Second
)

// member is the parts of a node that exist once it belongs to a cluster.
type member struct {
	clusterID string
	founding  *membership.Founding
	host      *raft.Host
	group     *raft.Group
	ingress   *ingress.Ingress
	compactor *compaction.Compactor
}

// found waits until the node's empty directory can join a new cluster, and joins it.
func (n *Node) found() error {
	self := *n.self.Load()
	var reported string
	for started := time.Now(); ; {
		founding, waiting, err := membership.Decide(self, n.peers.Candidates())
		if err != nil {
			return err
		}
		if founding != nil {
			if err := n.dir.Join(founding); err != nil {
				return err
			}
			self.Founding = founding
			n.self.Store(&self)
			n.log.Info().Str("cluster", founding.ClusterID()).Msg("founded the cluster")
			return n.startRaft(n.life)
		}
		if waiting != reported && time.Since(started) > foundingPatience {
			reported = waiting
			n.log.Info().Msgf("a new cluster needs all its members: %s", waiting)
		}
		select {
		case <-time.After(foundingCheckInterval):
		case <-n.life.Done():
			return nil
		}
	}
}

func (n *Node) startRaft(ctx context.Context) (err error) {
	identity := n.dir.Identity()
	if members := identity.Founding.Members(); !slices.Equal(members, n.config.memberIDs()) {
		return fmt.Errorf("the cluster in %s has the members %v, not %v: list exactly those", n.config.Dir, members, n.config.memberIDs())
	}
	m := &member{clusterID: identity.ClusterID, founding: identity.Founding}
	self, _ := m.founding.ByMember(n.config.ID)
	m.host, err = raft.StartHost(raft.Config{
		Dir:       n.dir.RaftDir(),
		ClusterID: m.clusterID,
		ReplicaID: self.Replica,
		Resolve: func(replicaID uint64) (string, bool) {
			founder, ok := m.founding.ByReplica(replicaID)
			return n.config.Members[founder.Member], ok
		},
		ElectionTimeout: n.config.ElectionTimeout,
		Fail:            n.stop,
		Log:             n.log,
	})
	if err != nil {
		return fmt.Errorf("%w: %s", err, membership.RestoreAdvice)
	}
	if m.group, err = n.startGroup(ctx, m.host); err != nil {
		_ = m.host.Close()
		return err
	}
	n.wire(m)
	// Only now are other members' messages let in, so a replica never votes
	// before its directory says that it must remember having done so.
	n.member.Store(m)
	n.workers.Go(func() { m.compactor.Run(n.life) })
	n.workers.Go(func() { n.followLeadership(m) })
	n.workers.Go(func() { n.reportHealth(m) })
	return nil
}

func (n *Node) startGroup(ctx context.Context, host *raft.Host) (*raft.Group, error) {
	identity := n.dir.Identity()
	config := raft.GroupConfig{ID: defaultGroupID, State: n.replica}
	_, config.Existing = identity.Groups[conn.DefaultGroup]
	for _, founder := range identity.Founding.Founders {
		config.Founders = append(config.Founders, founder.Replica)
	}
	group, err := host.StartGroup(ctx, config)
	switch {
	case n.life.Err() != nil: // the replica could not load its snapshot
		return nil, context.Cause(n.life)
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, fmt.Errorf("%w: %s", err, membership.RestoreAdvice)
	case !config.Existing:
		return group, n.dir.AddGroup(conn.DefaultGroup, defaultGroupID)
	default:
		return group, nil
	}
}

func (n *Node) wire(m *member) {
	m.ingress = ingress.New(ingress.Config{
		Group:          m.group,
		Replica:        n.replica,
		Clock:          func() (time.Time, bool) { return n.readClock(m) },
		Log:            n.log,
		ClusterID:      m.clusterID,
		ServiceVersion: m.founding.ServiceVersion,
		Limits:         machine.Limits(n.config.Limits),
	})
	members := m.founding.Members()
	m.compactor = &compaction.Compactor{
		Policy: compaction.Policy{
			Floor:   uint64(n.config.SnapshotAfter),
			Rank:    uint64(slices.Index(members, n.config.ID)),
			Members: uint64(len(members)),
		},
		Group:         m.group,
		Replica:       n.replica,
		OthersApplied: func() uint64 { return n.peers.LeastApplied(m.clusterID) },
		Log:           n.log,
	}
}

// leader returns the member that this one believes to lead, or 0, and the term.
func (m *member) leader() (memberID, term uint64) {
	replicaID, term := m.group.Leader()
	founder, _ := m.founding.ByReplica(replicaID)
	return founder.Member, term
}
