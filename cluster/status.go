package cluster

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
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

// reading uses the others' last reports, so that a scrape waits for nobody.
func (n *Node) reading() metrics.Reading {
	r := metrics.Reading{Status: n.status(), Connections: len(n.port.clients), Replicas: map[string]metrics.Replica{}}
	if !r.Running {
		return r
	}
	r.Catalog = n.survey(n.knownStatus(r.Status, nil))
	for _, g := range n.groups() {
		status := r.Group(g.spec.Name)
		if !status.Running {
			continue
		}
		replica := metrics.Replica{GroupStatus: *status, Leads: status.Leader == r.Member, Joining: !g.isDefault() && !g.seatOf(g.replicaID).Voter}
		for _, report := range g.others() {
			replica.Lag = max(replica.Lag, max(report.Applied, status.Applied)-status.Applied)
		}
		r.Replicas[g.spec.Name] = replica
	}
	return r
}

func (n *Node) survey(cluster admin.Cluster) []admin.Group {
	if roster := n.roster(); roster != nil {
		return admin.Survey(n.catalog.Load(), roster, cluster)
	}
	return nil
}

// serveClusterStatus answers for the default group even before the member has a cluster.
func (n *Node) serveClusterStatus(w http.ResponseWriter, r *http.Request) {
	named := r.URL.Query().Get(manage.GroupQuery) != ""
	var spec *catalog.Group
	if named {
		var err error
		if spec, err = n.lookUp(r); err != nil {
			rpc.Fail(w, err)
			return
		}
	}
	cluster := n.clusterStatus(r.Context(), spec)
	if !named {
		cluster.Groups = n.survey(cluster)
	}
	for _, row := range cluster.Members {
		if row.Status != nil && named {
			row.Status.Alarms = admin.AlarmsFor(cluster.Group, row.Status.Alarms)
		} else if row.Status != nil {
			row.Status.Alarms = admin.FoldAlarms(row.Status.Alarms)
		}
	}
	rpc.Reply(w, cluster)
}

// lookUp finds the group that a request names. With no leader to ask it trusts the
// stored catalog, since that is when a status is needed most.
func (n *Node) lookUp(r *http.Request) (*catalog.Group, error) {
	if m, query := n.member.Load(), r.URL.Query(); m != nil && cmp.Or(query.Get(manage.ClusterQuery), m.clusterID) == m.clusterID {
		name, _ := catalog.CleanName(query.Get(manage.GroupQuery)) // subjectOf refuses one that is no name
		spec := n.catalog.Load().Find(name)
		if leader, _ := m.main.leader(); leader == 0 && spec != nil {
			return spec, nil
		}
	}
	s, err := n.subjectOf(r)
	return s.spec, err
}

// clusterStatus asks every member now. Given a group it lists that one's replicas, each with its status in place of the default group's.
func (n *Node) clusterStatus(ctx context.Context, spec *catalog.Group) admin.Cluster {
	n.peers.Refresh(ctx)
	return n.knownStatus(n.status(), spec)
}

// knownStatus is clusterStatus from the members' last reports.
func (n *Node) knownStatus(self peers.Status, spec *catalog.Group) admin.Cluster {
	cluster := admin.Cluster{ClusterID: self.ClusterID, Answering: self.Member, Leader: self.Leader}
	listing := cmp.Or(self.Roster, membership.Unfounded(n.config.Members)).Members
	if spec != nil {
		listing, cluster.Group, cluster.Leader = seats(spec), spec.Name, n.leaderOf(n.member.Load(), spec)
		slices.SortFunc(listing, func(a, b membership.Member) int { return cmp.Compare(a.ID, b.ID) })
	}
	var furthest uint64
	for _, listed := range listing {
		row := admin.Member{ID: listed.ID, Address: n.peers.Address(listed.ID), Role: listed.Role(), Replaces: listed.Replaces}
		if report := n.peers.Report(listed.ID); listed.ID == self.Member {
			row.Status = new(self)
		} else if report.Reachable && report.Member == listed.ID && (report.ClusterID == self.ClusterID || report.ClusterID == "" || self.ClusterID == "") {
			row.Status = new(report.Status)
		}
		if row.Status != nil && spec != nil {
			row.Status.GroupStatus, row.Status.Groups = *row.Status.Group(spec.Name), nil
			versions := row.Status.AllKinds()[spec.Kind]
			row.Status.MinVersion, row.Status.MaxVersion = versions.Min, versions.Max
		}
		if row.Status != nil {
			furthest = max(furthest, row.Status.Applied)
		}
		if row.Status != nil && !row.Status.Running && !listed.Leaving {
			row.Role = "joining"
		} else if listed.ID == cluster.Leader && !listed.Leaving {
			row.Role = "leader"
		}
		cluster.Members = append(cluster.Members, row)
	}
	for i, row := range cluster.Members {
		if row.Status != nil {
			cluster.Members[i].Lag = furthest - row.Status.Applied
		}
	}
	return cluster
}

// serveHealth fails only for what a restart might mend.
func (n *Node) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if m := n.member.Load(); m != nil && m.hang() != nil {
		http.Error(w, "the service hangs", http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "ok", http.StatusOK)
}

// serveReadiness passes when the member is sound and has caught up with the leader of each of its groups,
// which is when the next one may be restarted.
func (n *Node) serveReadiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	refuse := func(reason string) { http.Error(w, reason, http.StatusServiceUnavailable) }
	switch m := n.member.Load(); {
	case m == nil || n.joining() || len(n.unstarted(m)) > 0:
		refuse("joining")
	case n.stopping.Load():
		refuse("stopping")
	case m.catchUp(ctx) != nil:
		refuse("not caught up with a leader")
	case slices.ContainsFunc(m.serving(), func(g *group) bool { return g.unfit() != nil }):
		refuse("not sound")
	default:
		http.Error(w, "ok", http.StatusOK)
	}
}

// catchUp leaves out the groups that the member is joining or leaving, which do not count on it, and those that are lost.
func (m *member) catchUp(ctx context.Context) error {
	var reads errgroup.Group
	for _, g := range m.serving() {
		if seat := g.seatOf(g.replicaID); g.isDefault() || seat.Voter && !seat.Leaving && !g.lost() {
			reads.Go(func() error { return g.raft.CatchUp(ctx) })
		}
	}
	return reads.Wait()
}

func (n *Node) joining() bool {
	listed, _ := n.candidate().Roster.ByID(n.config.ID)
	return !listed.Voter && !listed.Standby
}
