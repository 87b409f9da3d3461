package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep/lockstep/internal/catalog"
)

// groupSeries are what each replica costs Prometheus, and a member may have over a thousand. Keep them few.
var groupSeries = []struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(r Replica, counted *growth) float64
}{
	{groupDesc("callbacks_total", "The group's log callbacks, as applied here."), counter, func(_ Replica, counted *growth) float64 { return float64(counted.callbacks) }},
	{groupDesc("leader", "1 if this member leads the group."), gauge, func(r Replica, _ *growth) float64 { return flag(r.Leads) }},
	{groupDesc("has_leader", "1 if this replica knows of a leader."), gauge, func(r Replica, _ *growth) float64 { return flag(r.Leader != 0) }},
	{groupDesc("term", "The group's Raft term."), gauge, func(r Replica, _ *growth) float64 { return float64(r.Term) }},
	{groupDesc("lag_entries", "How far this replica is behind the others."), gauge, func(r Replica, _ *growth) float64 { return float64(r.Lag) }},
	{groupDesc("snapshot_bytes", "The size of this replica's latest snapshot."), gauge, func(r Replica, _ *growth) float64 { return float64(r.SnapshotSize) }},
	{groupDesc("fenced", "1 if this replica is fenced."), gauge, func(r Replica, _ *growth) float64 { return flag(r.Fenced) }},
}

func groupDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("lockstep_group_"+name, help, []string{"group"}, nil)
}

// collectGroups gives the default group its series too, so that a sum over the label is of all the work.
func (s *state) collectGroups(out series, r Reading) {
	var hosted, led, leaderless, moving float64
	for name, replica := range r.Replicas {
		for _, each := range groupSeries {
			out <- prometheus.MustNewConstMetric(each.desc, each.kind, each.value(replica, s.growths[name]), name)
		}
		if name != catalog.DefaultName {
			hosted, led = hosted+1, led+flag(replica.Leads)
		}
	}
	for _, group := range r.Catalog {
		leaderless, moving = leaderless+flag(group.Leader == 0), moving+flag(group.Moving)
	}
	out.add(gauge, "groups", float64(len(r.Catalog)), "The cluster's groups, without the default one.")
	out.add(gauge, "groups_hosted", hosted, "Those that have a replica on this member.")
	out.add(gauge, "groups_led", led, "Those that this member leads.")
	out.add(gauge, "groups_leaderless", leaderless, "Those of the whole cluster whose leader this member cannot find.")
	out.add(gauge, "groups_moving", moving, "Those of the whole cluster that are not yet where they should be.")
}
