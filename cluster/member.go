package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/ingress"
	"github.com/lockstep/lockstep/internal/breadcrumb"
	"github.com/lockstep/lockstep/internal/compaction"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/internal/signal"
)

// member is the parts of a node that exist once it belongs to a cluster.
type member struct {
	clusterID string
	replicaID uint64

	trail     *breadcrumb.Trail
	replica   *replica.Replica
	guard     *divergence.Guard
	host      *raft.Host
	group     *raft.Group
	ingress   *ingress.Ingress
	compactor *compaction.Compactor

	stopWatchdog func()
	handovers    chan handover
	// changing is held from reading the roster to committing the next.
	changing      sync.Mutex
	rosterChanged signal.Signal
	learnt        atomic.Pointer[string] // the last roster taken from the replica
	clearedPanics atomic.Uint64
}

func (n *Node) rebuildConfig() rebuild.Config {
	return rebuild.Config{NewService: n.newService, Log: n.log, Controls: machine.Controls{Skip: n.config.Skip}, ScratchDir: n.config.Dir}
}

func (n *Node) startMember(ctx context.Context) (err error) {
	n.dirMu.Lock()
	identity, dir := n.dir.Identity(), n.dir.RaftDir()
	n.dirMu.Unlock()
	m := &member{clusterID: identity.ClusterID, replicaID: identity.Replica, handovers: make(chan handover), rosterChanged: signal.New()}
	m.learnt.Store(new(""))
	if err = n.startReplica(m, dir); err == nil {
		err = n.startRaft(ctx, m, identity, dir)
	}
	if err == nil {
		err = n.wire(m, identity.Founding)
	}
	if err != nil {
		_ = m.close() // the error at hand matters more
		return err
	}
	// Only now are other members' messages let in, so a replica never votes
	// before its directory says that it must remember having done so.
	n.member.Store(m)
	n.work(m.guard.Run)
	n.workers.Go(func() { m.compactor.Run(n.life) })
	n.workers.Go(func() { n.followLeadership(m) })
	n.workers.Go(func() { n.reportHealth(m) })
	n.workers.Go(func() { n.watchDisk(m) })
	return nil
}

func (n *Node) startReplica(m *member, dir string) (err error) {
	if err := durable.MakeDir(dir); err != nil {
		return err
	}
	if m.trail, err = breadcrumb.Open(filepath.Join(dir, "running")); err != nil {
		return fmt.Errorf("cannot write to the data directory: %w", err)
	}
	if died := m.trail.Died; died != 0 && !slices.Contains(n.config.Skip, died) {
		if m.trail.Repeated { // the next start tries again, in case it was only slow
			m.trail.Forgive()
			return fmt.Errorf("the last two runs both ended inside the callback at position %d, so the service crashes or hangs there: "+
				"see it with 'replay --until %[1]d', and get past it by starting every member with --skip %[1]d", died)
		}
		n.log.Warn().Uint64("position", died).Msgf("the last run ended inside the callback at position %d: "+
			"if the service crashed or hung there it will again, and starting every member with --skip %[1]d gets past it", died)
	}
	config := replica.Config{Config: n.rebuildConfig(), Fail: n.stop, Applied: n.metrics.Apply.Observe}
	config.Controls.Running = m.trail.Running()
	if m.replica, err = replica.New(config); err != nil {
		return err
	}
	// The watchdog outlives the node's life, since stopping may be what hangs.
	ctx, cancel := context.WithCancel(context.Background())
	var watchdog sync.WaitGroup
	watchdog.Go(func() { m.replica.Watchdog(ctx, n.config.HangTimeout) })
	m.stopWatchdog = func() { cancel(); watchdog.Wait() }
	m.guard, err = divergence.NewGuard(n.guardConfig(m, filepath.Join(dir, divergence.FileName)))
	return err
}

func (n *Node) startRaft(ctx context.Context, m *member, identity membership.Identity, dir string) (err error) {
	m.host, err = raft.StartHost(raft.Config{
		Dir:       dir,
		ClusterID: m.clusterID,
		ReplicaID: m.replicaID,
		Dial: func(ctx context.Context, replicaID uint64, endpoint conn.Endpoint) (net.Conn, error) {
			return n.dialReplica(ctx, m, replicaID, endpoint)
		},
		ElectionTimeout: n.config.ElectionTimeout,
		Synced:          n.metrics.Sync.Observe,
		Fail:            n.stop,
		Log:             n.log,
	})
	if err != nil {
		return err
	}
	config := raft.GroupConfig{ID: raft.DefaultGroupID, State: m.replica}
	_, config.Existing = identity.Groups[conn.DefaultGroup]
	for _, founder := range identity.Founding.Founders {
		config.Founders = append(config.Founders, founder.Replica)
	}
	m.group, err = m.host.StartGroup(ctx, config)
	switch {
	case n.life.Err() != nil: // the replica could not load its snapshot
		return context.Cause(n.life)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil || config.Existing:
		return err
	default:
		return n.changeIdentity(func() error { return n.dir.AddGroup(conn.DefaultGroup, raft.DefaultGroupID) })
	}
}

func (n *Node) dialReplica(ctx context.Context, m *member, replicaID uint64, endpoint conn.Endpoint) (net.Conn, error) {
	listed, ok := n.roster(m).ByReplica(replicaID)
	if !ok {
		return nil, fmt.Errorf("replica %d is not in the roster", replicaID)
	}
	if endpoint == conn.RaftSnapshot && !m.guard.MaySendSnapshot() {
		return nil, errors.New("this member's snapshot may not be sound")
	}
	request := conn.Request{Endpoint: endpoint, ClusterID: m.clusterID, From: n.config.ID, Replica: replicaID}
	socket, _, err := conn.Dial(ctx, n.peers.Address(listed.ID), n.credentials.Dialer(), request)
	return socket, err
}

func (n *Node) wire(m *member, founding *membership.Founding) (err error) {
	m.ingress = ingress.New(ingress.Config{
		Group:          m.group,
		Replica:        m.replica,
		Clock:          n.readClock,
		Committed:      n.metrics.Commit.Observe,
		Log:            n.log,
		ClusterID:      m.clusterID,
		ServiceVersion: founding.ServiceVersion,
		Restored:       founding.Restored != "",
		Limits:         machine.Limits(n.config.Limits),
	})
	m.compactor = &compaction.Compactor{
		Policy:  compaction.Policy{Floor: uint64(n.config.SnapshotAfter)},
		Group:   m.group,
		Replica: m.replica,
		Others: func() (rank, members, applied uint64) {
			all := n.candidate().Roster.Members
			at := slices.IndexFunc(all, func(listed membership.Member) bool { return listed.ID == n.config.ID })
			return uint64(max(at, 0)), uint64(len(all)), n.peers.LeastApplied()
		},
		HasRoom: func() bool { return n.disk.HasRoomFor(m.replica.Progress().Snapshot.Size) },
		Took:    func(d time.Duration) { n.metrics.Snapshot.Observe(d) },
		Log:     n.log,
	}
	if n.config.Archive != "" {
		dir := filepath.Join(n.config.Archive, m.clusterID, fmt.Sprint("member-", n.config.ID))
		if err = durable.MakeDir(dir); err == nil {
			m.compactor.Archive, err = history.OpenArchive(dir)
		}
		if err != nil {
			return fmt.Errorf("cannot use the archive: %w", err)
		}
	}
	return nil
}

// close undoes as much as startMember has done.
func (m *member) close() (err error) {
	if m.host != nil {
		err = m.host.Close()
	}
	if m.replica != nil {
		m.replica.Close() // no callback runs after this
		m.stopWatchdog()
	}
	if m.trail != nil {
		err = cmp.Or(err, m.trail.Close())
	}
	return err
}

// leader returns the member that this one believes to lead, or 0, and the term.
func (n *Node) leader(m *member) (memberID, term uint64) {
	replicaID, term := m.group.Leader()
	listed, _ := n.candidate().Roster.ByReplica(replicaID)
	// A non-voter has no election timeout, so Raft never tells it that its leader has gone.
	if _, voter := n.peers.Voters(); !voter {
		if report := n.peers.Report(listed.ID); !report.Reachable || report.Term >= term && report.Leader != listed.ID {
			return 0, term
		}
	}
	return listed.ID, term
}
