package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/rpc"
)

// Members also pass the catalog to each other, so that groups start, move and end
// on a member whose replica of the default group is behind, hung or fenced.

// shareTimeout is how long a change of groups waits for members to hear of it.
const shareTimeout = 500 * time.Millisecond

// shareCatalog hands a member a catalog, and returns the member's own if that is newer.
const shareCatalog rpc.Method[*catalog.Catalog, *catalog.Catalog] = "/lockstep/member/catalog"

func (n *Node) serveCatalog(_ context.Context, _ subject, offered *catalog.Catalog) (*catalog.Catalog, error) {
	if offered != nil {
		_ = n.adoptCatalog(n.member.Load(), offered) // it is offered again
	}
	if own := n.catalog.Load(); offered == nil || own.Version > offered.Version {
		return own, nil
	}
	return nil, nil
}

// shareChanges returns once the members that are up have been offered the present catalog.
// Callers who wait together share one offer.
func (n *Node) shareChanges(m *member) {
	wanted := n.catalog.Load().Version
	m.sharing.Lock()
	defer m.sharing.Unlock()
	if m.sharedVersion < wanted {
		latest := n.catalog.Load()
		n.share(n.life, latest, false)
		m.sharedVersion = latest.Version
	}
}

// share offers the members that are up a catalog, which may be nil, and returns the newest of all.
// With onlyBehind it leaves out those whose last reports show that they have it.
func (n *Node) share(ctx context.Context, offer *catalog.Catalog, onlyBehind bool) *catalog.Catalog {
	ctx, cancel := context.WithTimeout(ctx, shareTimeout)
	defer cancel()
	var calls sync.WaitGroup
	var mu sync.Mutex
	newest := n.catalog.Load()
	for listed, report := range n.peers.All() {
		if !isRunning(report) || onlyBehind && report.CatalogVersion >= offer.Version {
			continue
		}
		calls.Go(func() {
			theirs, _ := manage.With(shareCatalog, manage.ClusterQuery, n.peers.ClusterID()).Call(ctx, n.rpc, n.peers.Address(listed.ID), offer) // the log has it too
			mu.Lock()
			defer mu.Unlock()
			if theirs != nil && theirs.Version > newest.Version {
				newest = theirs
			}
		})
	}
	calls.Wait()
	return newest
}
