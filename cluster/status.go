package cluster

import (
	"context"

	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
)

// status never waits for the service or the disk.
func (n *Node) status() peers.Status {
	room := n.disk.State()
	s := peers.Status{Candidate: n.introduction(), Clock: n.config.clock().UTC(), Disk: peers.Disk{Used: room.Used, Free: room.Free, Low: room.Low}}
	if s.Founding != nil {
		s.ClusterID = s.Founding.ClusterID()
	}
	m := n.member.Load()
	if m == nil {
		if waiting := n.waiting.Load(); waiting != nil {
			s.Alarms = []string{*waiting}
		}
		return s
	}
	s.CatalogVersion = n.catalog.Load().Version
	s.Commits, s.Alarms, s.Groups = n.metrics.Commit.Buckets(), n.alarms(m), map[string]*peers.GroupStatus{}
	for _, g := range m.serving() {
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

func (n *Node) serveExchange(_ context.Context, caller membership.Candidate) (peers.Status, error) {
	n.peers.Called(caller)
	return n.status(), nil
}
