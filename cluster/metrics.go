package cluster

import (
	"github.com/lockstep/lockstep/internal/metrics"
)

// reading uses the others' last reports, so that a scrape waits for nobody.
func (n *Node) reading() metrics.Reading {
	r := metrics.Reading{Status: n.status(), Connections: len(n.port.clients), Replicas: map[string]metrics.Replica{}}
	if !r.Running {
		return r
	}
	r.Catalog = n.survey(n.overview(r.Status, n.peers.Report, nil))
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
