package cluster

import (
	"encoding/json"
	"errors"
	"syscall"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
)

// roster is the latest known, or nil before the member has a cluster.
func (n *Node) roster() *membership.Roster { return n.self.Load().Roster }

// learnFromLog takes in the roster and the catalog that the default group's replica has applied.
// A failure stops the node, since a leader must not build on older ones than its log's.
func (n *Node) learnFromLog(m *member) {
	at := m.main.replica.Progress()
	if at.ClusterID != m.clusterID { // until its first entry, a restored cluster's replica has the old cluster's
		return
	}
	if at.Roster != "" && at.Roster != *m.learntRoster.Load() {
		if roster := new(membership.Roster); json.Unmarshal([]byte(at.Roster), roster) == nil {
			if err := n.adoptRoster(roster); err != nil {
				n.stop(err)
			}
			m.learntRoster.Store(new(at.Roster))
			m.catalogDue.Notify()
		}
	}
	if at.Catalog != "" && at.Catalog != *m.learntCatalog.Load() {
		if next := new(catalog.Catalog); json.Unmarshal([]byte(at.Catalog), next) == nil {
			if err := n.adoptCatalog(m, next); err != nil {
				n.stop(err)
			}
			m.learntCatalog.Store(new(at.Catalog))
		}
	}
}

// stopUnlessFull is for the outcome of adopting what another member has told this one.
// With no room for it, this member is as one that has not heard, and is told again.
func (n *Node) stopUnlessFull(err error) {
	if err != nil && !errors.Is(err, syscall.ENOSPC) {
		n.stop(err)
	}
}

func (n *Node) adoptRoster(roster *membership.Roster) error {
	return n.changeIdentity(func() error {
		if known := n.dir.Identity().Roster; known == nil || roster.Version <= known.Version {
			return nil
		}
		return n.dir.SetRoster(roster)
	})
}

// adoptCatalog never goes back to an older one, which the log holds again at each start.
func (n *Node) adoptCatalog(m *member, next *catalog.Catalog) error {
	if next.Version <= n.catalog.Load().Version {
		return nil
	}
	err := n.changeIdentity(func() error {
		if next.Version <= n.catalog.Load().Version {
			return nil
		}
		return n.dir.SetCatalog(next)
	})
	if err != nil {
		return err
	}
	for _, g := range m.all() {
		if !g.seated() {
			g.end()
		} else if spec := g.placement(); spec != nil && spec.Moving() {
			g.seatsChanged.Notify()
		}
	}
	m.hostingDue.Notify()
	m.rosterDue.Notify()
	return nil
}
