package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/signal"
)

// member is the parts of a node that exist once it belongs to a cluster.
type member struct {
	clusterID string
	// replicaID is its own in the default group, by which Raft knows its host.
	replicaID uint64
	dir       string
	host      *raft.Host
	main      *group // the default group

	mu     sync.RWMutex
	groups map[uint64]*group // by id; with the default one, and those still being erased

	// changing is held from reading the roster or the catalog to committing the next.
	changing       sync.Mutex
	catalogChanges catalogChanges
	// sharing is held while the others are told of a change of groups, and guards the last version told.
	sharing       sync.Mutex
	sharedVersion uint64
	// The last of each that was taken from the replica.
	learntRoster, learntCatalog atomic.Pointer[string]
	// These wake tendRoster, tendCatalog and hostGroups.
	rosterDue, catalogDue, hostingDue signal.Signal
}

func (n *Node) startMember(ctx context.Context) error {
	n.dirMu.Lock()
	identity, dir := n.dir.Identity(), n.dir.RaftDir()
	n.dirMu.Unlock()
	m := &member{
		clusterID: identity.ClusterID, replicaID: identity.Replica, dir: dir, groups: map[uint64]*group{},
		rosterDue: signal.New(), catalogDue: signal.New(), hostingDue: signal.New(),
	}
	m.learntRoster.Store(new(""))
	m.learntCatalog.Store(new(""))
	if err := n.tieSkips(); err != nil {
		return err
	}
	if err := n.startRaft(ctx, m, identity); err != nil {
		_ = m.close() // the error at hand matters more
		return err
	}
	// Only now are other members' messages let in, so a replica never votes
	// before its directory says that it must remember having done so.
	n.member.Store(m)
	for _, g := range m.all() {
		g.run()
	}
	n.work(func(ctx context.Context) error { return n.hostGroups(ctx, m) })
	n.workers.Go(func() { n.reportHealth(m) })
	n.workers.Go(func() { n.watchDisk(m) })
	return nil
}

func (n *Node) startRaft(ctx context.Context, m *member, identity membership.Identity) (err error) {
	m.host, err = raft.StartHost(raft.Config{
		Dir:       m.dir,
		ClusterID: m.clusterID,
		ReplicaID: m.replicaID,
		Dial: func(ctx context.Context, replicaID uint64, endpoint conn.Endpoint) (net.Conn, error) {
			return n.dialHost(ctx, m, replicaID, endpoint)
		},
		ElectionTimeout: n.config.ElectionTimeout,
		Synced:          n.metrics.Sync.Observe,
		Fail:            n.stop,
		Log:             n.log,
	})
	if err != nil {
		return err
	}
	founding := identity.Founding
	spec := catalog.Group{ID: catalog.DefaultID, Name: catalog.DefaultName, ServiceVersion: founding.ServiceVersion, Restored: founding.Restored != ""}
	for _, founder := range founding.Founders {
		spec.Founders = append(spec.Founders, founder.Replica)
	}
	// All groups share the log, so if the default one finds its part, no other's is missing.
	m.main = n.newGroup(m, spec, m.replicaID)
	if err := m.main.start(ctx, identity.Logged); err != nil {
		return err
	}
	if !identity.Logged {
		if err := n.changeIdentity(n.dir.SetLogged); err != nil {
			return err
		}
	}
	return n.resumeGroups(ctx, m)
}

func (n *Node) dialHost(ctx context.Context, m *member, replicaID uint64, endpoint conn.Endpoint) (net.Conn, error) {
	if n.member.Load() == m {
		_ = n.learnFromLog(m) // the roster that it has may do
	}
	listed, ok := n.roster().ByReplica(replicaID)
	if !ok {
		return nil, fmt.Errorf("replica %d is not in the roster", replicaID)
	}
	request := conn.Request{Endpoint: endpoint, ClusterID: m.clusterID, From: n.config.ID, Replica: replicaID}
	socket, _, err := conn.Dial(ctx, n.peers.Address(listed.ID), n.credentials.Dialer(), request)
	return socket, err
}

// all returns the groups that have started here and are not yet erased, with the default one first.
func (m *member) all() []*group {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.SortedFunc(maps.Values(m.groups), func(a, b *group) int { return cmp.Compare(a.spec.ID, b.spec.ID) })
}

// serving is all without those that are being erased.
func (m *member) serving() []*group {
	return slices.DeleteFunc(m.all(), func(g *group) bool { return g.retired.Load() })
}

// group returns nil unless this member has a replica of it.
func (m *member) group(id uint64) *group {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.groups[id]
}

// hang says which of the member's services hangs, or is nil.
func (m *member) hang() error {
	for _, g := range m.all() {
		if hang := g.replica.Hang(); hang != nil {
			return g.named(hang)
		}
	}
	return nil
}

// close undoes as much as startMember has done.
func (m *member) close() (err error) {
	if m.host != nil {
		err = m.host.Close()
	}
	for _, g := range m.all() {
		err = cmp.Or(err, g.close())
	}
	return err
}

// count is how many groups run here.
func (m *member) count() int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.groups)
}
