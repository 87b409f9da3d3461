package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/rpc"
)

// tendCatalog keeps the groups placed, for as long as this member leads the default one.
func (n *Node) tendCatalog(ctx context.Context, m *member) {
	for sharedAt := time.Now(); ; {
		if time.Since(sharedAt) > 2*healthInterval {
			n.share(ctx, n.catalog.Load(), true)
			sharedAt = time.Now()
		}
		if now := n.catalog.Load(); len(now.Groups) > 0 && now.Plan(n.sites()) != now { // a commit that changes nothing still writes to the log
			err := n.changeCatalog(m, func(now *catalog.Catalog) (*catalog.Catalog, error) { return now.Plan(n.sites()), nil })
			n.log.Debug().Err(err).Msg("placed the groups anew")
		}
		select {
		case <-time.After(rosterCheckInterval):
		case <-m.catalogDue:
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) sites() (sites catalog.Sites) {
	for _, listed := range n.roster().Members {
		site := catalog.Site{Member: listed.ID, Host: listed.Replica, Stays: !listed.Leaving && !listed.Standby, Voter: listed.Voter, Up: n.peers.See(listed).Up(listed)}
		if report := n.peers.Report(listed.ID); listed.ID == n.config.ID {
			site.Kinds = n.candidate().AllKinds()
		} else if report.Member == listed.ID {
			site.Kinds = report.AllKinds()
		}
		sites = append(sites, site)
	}
	return sites
}

// changeGroup serves a change that an operator asks of one group.
func (n *Node) changeGroup(change func(*catalog.Catalog, manage.GroupSpec) (*catalog.Catalog, error)) func(context.Context, *group, manage.GroupSpec) (rpc.None, error) {
	return func(_ context.Context, main *group, spec manage.GroupSpec) (_ rpc.None, err error) {
		if spec.Name, err = catalog.CleanName(spec.Name); err == nil && spec.Kind != "" {
			spec.Kind, err = catalog.CleanName(spec.Kind)
		}
		if err != nil {
			return rpc.None{}, err
		}
		if slices.ContainsFunc(n.sites(), func(site catalog.Site) bool { return !site.Up || !site.Voter }) {
			n.peers.Hurry()
		}
		switch err = n.changeCatalog(main.member, func(now *catalog.Catalog) (*catalog.Catalog, error) { return change(now, spec) }); {
		case errors.Is(err, catalog.ErrTooFewUp):
			err = rpc.Errorf(http.StatusServiceUnavailable, "%v", err)
		case errors.Is(err, catalog.ErrNoGroup):
			err = rpc.Errorf(http.StatusGone, "%v", err)
		case err == nil:
			n.shareChanges(main.member) // so that a dropped group takes no more messages once its drop has returned
		}
		return rpc.None{}, err
	}
}

func (n *Node) createGroup(now *catalog.Catalog, spec manage.GroupSpec) (*catalog.Catalog, error) {
	if k := n.options.Kind(spec.Kind); k != nil {
		if err := k.Try(spec.Name); err != nil {
			return nil, err
		}
	}
	return now.Create(spec.Name, spec.Kind, spec.Placement, n.sites().Capped(spec.Kind, n.activeVersion(spec.Kind)))
}

// activeVersion is the default group's for the main service, and otherwise the highest that a group of the kind runs, or 0.
func (n *Node) activeVersion(kind string) (version uint32) {
	m := n.member.Load()
	if kind == "" {
		return m.main.replica.Progress().Version
	}
	for _, spec := range n.catalog.Load().Groups {
		if spec.Kind != kind {
			continue
		}
		version = max(version, spec.ServiceVersion)
		if g := m.group(spec.ID); g != nil {
			version = max(version, g.replica.Progress().Version)
		}
		for _, seat := range seats(&spec) {
			if report, known := n.reportOf(spec.Name, seat); known {
				version = max(version, report.Version)
			}
		}
	}
	return version
}

func (n *Node) placeGroup(now *catalog.Catalog, spec manage.GroupSpec) (*catalog.Catalog, error) {
	return now.Place(spec.Name, spec.Placement, n.sites())
}

func dropGroup(now *catalog.Catalog, spec manage.GroupSpec) (*catalog.Catalog, error) {
	if found := now.Find(spec.Name); found != nil && spec.ID != 0 && found.ID != spec.ID {
		return now, nil
	}
	return now.Drop(spec.Name)
}

// identifyGroup answers 0 for a name that the catalog lacks.
func (n *Node) identifyGroup(_ context.Context, main *group, spec manage.GroupSpec) (uint64, error) {
	name, err := catalog.CleanName(spec.Name)
	if name == catalog.DefaultName {
		return catalog.DefaultID, nil
	} else if err = cmp.Or(err, main.ingress.Commit(nil), n.learnFromLog(main.member)); err != nil {
		return 0, err
	}
	if found := n.catalog.Load().Find(name); found != nil {
		return found.ID, nil
	}
	return 0, nil
}

// findGroup returns the catalog's entry as it is now. It asks the default group's leader,
// unless it has the very one that the caller knew: a name may since have gone to another group.
func (n *Node) findGroup(ctx context.Context, m *member, name string, knownID uint64) (*catalog.Group, error) {
	if spec := n.catalog.Load().Find(name); spec != nil && spec.ID == knownID {
		return spec, nil
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if m.main.raft.CatchUp(ctx) != nil || m.main.replica.Unsound() != nil || m.main.replica.Progress().ClusterID != m.clusterID {
		return nil, rpc.Errorf(http.StatusServiceUnavailable, "member %d cannot look up the group %.70q: that needs a leader of the default group", n.config.ID, name)
	}
	if err := n.learnFromLog(m); err != nil {
		return nil, err
	}
	if spec := n.catalog.Load().Find(name); spec != nil && spec.ID == cmp.Or(knownID, spec.ID) {
		return spec, nil
	}
	return nil, rpc.Errorf(http.StatusGone, "%v", catalog.Missing(name))
}

func (n *Node) listGroups(ctx context.Context, main *group, _ rpc.None) ([]manage.Group, error) {
	if err := cmp.Or(main.ingress.Commit(nil), n.learnFromLog(main.member)); err != nil {
		return nil, err
	}
	groups := []manage.Group{}
	for _, spec := range n.catalog.Load().Groups {
		groups = append(groups, manage.GroupOf(&spec, n.leaderOf(main.member, &spec)))
	}
	return groups, ctx.Err()
}
