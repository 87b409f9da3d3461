package cluster

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/internal/peers"
)

// status never waits for the service or the disk.
func (n *Node) status() peers.Status {
	m := n.member.Load()
	if m == nil {
		return n.statusWith(nil, nil)
	}
	s := n.statusWith(m, m.serving())
	s.Commits, s.Alarms = n.metrics.Commit.Buckets(), n.alarms(m)
	return s
}

// briefStatus covers one group, and costs the same however many there are.
func (n *Node) briefStatus(groupID uint64) peers.Status {
	m := n.member.Load()
	if m != nil {
		if g := m.group(groupID); g != nil && !g.retired.Load() {
			return n.statusWith(m, []*group{g})
		}
	}
	return n.statusWith(m, nil)
}

func (n *Node) statusWith(m *member, groups []*group) peers.Status {
	room := n.disk.State()
	s := peers.Status{Candidate: n.candidate(), Clock: n.config.clock().UTC(), Disk: peers.Disk{Used: room.Used, Free: room.Free, Low: room.Low}}
	if m == nil {
		if s.Founding != nil {
			s.ClusterID = s.Founding.ClusterID()
		}
		if waiting := n.waiting.Load(); waiting != nil {
			s.Alarms = []string{*waiting}
		}
		return s
	}
	s.ClusterID, s.CatalogVersion, s.Groups = m.clusterID, n.catalog.Load().Version, map[string]*peers.GroupStatus{}
	s.Disputing = slices.ContainsFunc(groups, (*group).disputing)
	for _, g := range groups {
		if g.isDefault() {
			s.GroupStatus = *g.status()
		} else if g.seated() {
			s.Groups[g.spec.Name] = g.status()
		}
	}
	return s
}

func (g *group) status() *peers.GroupStatus {
	p := g.replica.Progress()
	s := &peers.GroupStatus{
		Running: true, Replica: g.replicaID, Applied: p.Index, Position: p.Position, LogBytes: p.LogBytes,
		Version: p.Version, Sessions: p.Sessions, Timers: p.Timers, Suspended: p.Suspended, Undone: p.LeftOut,
		SnapshotPosition: p.Snapshot.Position, SnapshotSize: p.Snapshot.Size,
		Hung: g.replica.Hang() != nil, Fenced: g.replica.Fenced(), Audit: p.Audit, Incident: g.guard.Incident(), Verified: g.replica.Verified(),
	}
	s.Leader, s.Term = g.leader()
	if unfit := g.unfit(); unfit != nil {
		s.Unfit = unfit.Error()
	}
	return s
}

func (n *Node) serveExchange(_ context.Context, q peers.Question) (peers.Status, error) {
	n.peers.Called(q.Candidate)
	if q.OnlyGroup != 0 {
		return n.briefStatus(q.OnlyGroup), nil
	}
	return n.status(), nil
}
