package cluster

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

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
	n.peers.Refresh(r.Context())
	cluster := n.overview(n.status(), n.peers.Report, spec)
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

// overview puts the members' statuses side by side. Given a group it lists that one's
// replicas, each with its status in place of the default group's.
func (n *Node) overview(self peers.Status, reportOf func(id uint64) *peers.Report, spec *catalog.Group) admin.Cluster {
	cluster := admin.Cluster{ClusterID: self.ClusterID, Answering: self.Member, Leader: self.Leader}
	listing := cmp.Or(self.Roster, membership.Unfounded(n.config.Members)).Members
	if spec != nil {
		listing, cluster.Group, cluster.Leader = seats(spec), spec.Name, n.leaderOf(n.member.Load(), spec)
		slices.SortFunc(listing, func(a, b membership.Member) int { return cmp.Compare(a.ID, b.ID) })
	}
	var furthest uint64
	for _, listed := range listing {
		row := admin.Member{ID: listed.ID, Address: n.peers.Address(listed.ID), Role: listed.Role(), Replaces: listed.Replaces}
		if report := reportOf(listed.ID); listed.ID == self.Member {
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

func (n *Node) survey(cluster admin.Cluster) []admin.Group {
	if roster := n.roster(); roster != nil {
		return admin.Survey(n.catalog.Load(), roster, cluster)
	}
	return nil
}
