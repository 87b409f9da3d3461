package cluster

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/metrics"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

const readyTimeout = 900 * time.Millisecond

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
	s.Fenced, s.Hung = m.replica.Fenced(), m.replica.Hang() != nil
	p := m.replica.Progress()
	s.Running, s.Applied, s.Position, s.LogBytes, s.Audit = true, p.Index, p.Position, p.LogBytes, p.Audit
	s.Version, s.Sessions, s.Timers, s.Suspended, s.Undone = p.Version, p.Sessions, p.Timers, p.Suspended, p.LeftOut
	s.SnapshotPosition, s.SnapshotSize = p.Snapshot.Position, p.Snapshot.Size
	s.Leader, s.Term = n.leader(m)
	s.Incident, s.Verified, s.Commits, s.Alarms = m.guard.Incident(), m.replica.Verified(), n.metrics.Commit.Buckets(), n.alarms(m)
	if unfit := n.unfit(m); unfit != nil {
		s.Unfit = unfit.Error()
	}
	return s
}

func (n *Node) serveExchange(_ context.Context, caller membership.Candidate) (peers.Status, error) {
	n.peers.Called(caller)
	return n.status(), nil
}

func (n *Node) reading() metrics.Reading {
	r := metrics.Reading{Status: n.status(), Connections: len(n.port.clients)}
	for _, report := range n.peers.All() {
		r.Lag = max(r.Lag, max(report.Applied, r.Applied)-r.Applied)
	}
	return r
}

// clusterStatus asks every member now.
func (n *Node) clusterStatus(ctx context.Context, _ rpc.None) (admin.Cluster, error) {
	n.peers.Refresh(ctx)
	self := n.status()
	cluster := admin.Cluster{ClusterID: self.ClusterID, Answering: self.Member, Leader: self.Leader}
	roster := cmp.Or(self.Roster, membership.Unfounded(n.config.Members))
	furthest := self.Applied
	for _, listed := range roster.Members {
		row := admin.Member{ID: listed.ID, Address: n.peers.Address(listed.ID), Role: listed.Role(), Replaces: listed.Replaces}
		if report := n.peers.Report(listed.ID); listed.ID == self.Member {
			row.Status = &self
		} else if report.Reachable && report.Member == listed.ID && (report.ClusterID == self.ClusterID || report.ClusterID == "" || self.ClusterID == "") {
			row.Status, furthest = &report.Status, max(furthest, report.Applied)
		}
		if row.Status != nil && !row.Status.Running && !listed.Leaving {
			row.Role = "joining"
		} else if listed.ID == self.Leader && !listed.Leaving {
			row.Role = "leader"
		}
		cluster.Members = append(cluster.Members, row)
	}
	for i, row := range cluster.Members {
		if row.Status != nil {
			cluster.Members[i].Lag = furthest - row.Status.Applied
		}
	}
	return cluster, nil
}

// serveHealth fails only for what a restart might mend.
func (n *Node) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if m := n.member.Load(); m != nil && m.replica.Hang() != nil {
		http.Error(w, "the service hangs", http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "ok", http.StatusOK)
}

// serveReadiness passes when the member is sound and has caught up with a leader,
// which is when the next one may be restarted.
func (n *Node) serveReadiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	refuse := func(reason string) { http.Error(w, reason, http.StatusServiceUnavailable) }
	switch m := n.member.Load(); {
	case m == nil || n.joining():
		refuse("joining")
	case n.stopping.Load():
		refuse("stopping")
	case m.group.CatchUp(ctx) != nil:
		refuse("not caught up with a leader")
	case n.unfit(m) != nil:
		refuse("not sound")
	default:
		http.Error(w, "ok", http.StatusOK)
	}
}

func (n *Node) joining() bool {
	listed, _ := n.candidate().Roster.ByID(n.config.ID)
	return !listed.Voter && !listed.Standby
}
