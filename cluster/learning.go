package cluster

import (
	"encoding/json"
	"errors"
	"net/http"
	"syscall"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
)

// roster is the latest known, or nil before the member has a cluster.
func (n *Node) roster() *membership.Roster { return n.self.Load().Roster }

// learnFromLog takes in the roster and the catalog that the default group's replica has applied.
// It fails while the disk has no room for them. The member then has older ones, and must decide nothing by those.
func (n *Node) learnFromLog(m *member) error {
	at := m.main.replica.Progress()
	if at.ClusterID != m.clusterID { // until its first entry, a restored cluster's replica has the old cluster's
		return nil
	}
	if at.Roster != "" && at.Roster != *m.learntRoster.Load() {
		if roster := new(membership.Roster); json.Unmarshal([]byte(at.Roster), roster) == nil {
			if err := n.adoptRoster(roster); err != nil {
				return err
			}
			m.learntRoster.Store(new(at.Roster))
			m.catalogDue.Notify()
		}
	}
	if at.Catalog != "" && at.Catalog != *m.learntCatalog.Load() {
		if next := new(catalog.Catalog); json.Unmarshal([]byte(at.Catalog), next) == nil {
			if err := n.adoptCatalog(m, next); err != nil {
				return err
			}
			m.learntCatalog.Store(new(at.Catalog))
		}
	}
	return nil
}

// adopt stores news of the cluster. If that fails the node stops, unless it is for want of room:
// then this member is as one that has not heard, and it tries again when it is next told.
func (n *Node) adopt(store func() error) error {
	err := n.changeIdentity(store)
	if err == nil {
		return nil
	} else if !errors.Is(err, syscall.ENOSPC) {
		n.stop(err)
	}
	return rpc.Errorf(http.StatusServiceUnavailable, "member %d is not up to date: %v", n.config.ID, err)
}

func (n *Node) adoptRoster(roster *membership.Roster) error {
	return n.adopt(func() error {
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
	err := n.adopt(func() error {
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
