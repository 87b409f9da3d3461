package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/ingress"
	"github.com/lockstep/lockstep/internal/breadcrumb"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/compaction"
	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/internal/setup"
	"github.com/lockstep/lockstep/internal/signal"
)

// group is this member's replica of one group, and all that serves it.
type group struct {
	node   *Node
	member *member
	// spec is as it was at the start. What can change comes from seats.
	spec      catalog.Group
	replicaID uint64
	restarted bool // in this process, after Raft had removed it
	kind      *setup.Kind
	log       zerolog.Logger
	skip      []uint64

	trail     *breadcrumb.Trail
	replica   *replica.Replica
	guard     *divergence.Guard
	raft      *raft.Group
	ingress   *ingress.Ingress
	compactor *compaction.Compactor

	life         context.Context // ends with the node, or when the replica is retired
	end          context.CancelFunc
	workers      sync.WaitGroup
	stopWatchdog func()
	closing      sync.Once
	retired      atomic.Bool

	handovers     chan handover
	seatsChanged  signal.Signal
	ledSince      atomic.Pointer[time.Time]
	chosenTerm    atomic.Uint64             // the one in which an operator wants this member to lead
	taskFailedAt  atomic.Pointer[time.Time] // when a task that keeps failing last did
	clearedPanics atomic.Uint64
}

func (n *Node) newGroup(m *member, spec catalog.Group, replicaID uint64) *group {
	g := &group{
		node: n, member: m, spec: spec, replicaID: replicaID, kind: n.options.Kind(spec.Kind), log: n.logFor(spec.Name),
		handovers: make(chan handover), seatsChanged: signal.New(),
	}
	g.life, g.end = context.WithCancel(n.life)
	g.ledSince.Store(&time.Time{})
	return g
}

func (g *group) isDefault() bool { return g.spec.ID == catalog.DefaultID }

func (g *group) fail(err error) { g.node.stop(g.named(err)) }

func (n *Node) rebuildConfig(group catalog.Outline, skip []uint64) (rebuild.Config, error) {
	newService, err := n.options.Constructor(group)
	return rebuild.Config{NewService: newService, Group: group.Name, Log: n.logFor(group.Name), Controls: machine.Controls{Skip: skip}, ScratchDir: n.config.Dir}, err
}

// start returns once the replica has loaded its snapshot. If it fails the member must close.
func (g *group) start(ctx context.Context, existing bool) (err error) {
	if err = g.startReplica(); err != nil {
		_ = g.close() // the error at hand matters more
		return g.named(err)
	}
	g.raft, err = g.member.host.StartGroup(ctx, raft.GroupConfig{
		ID: g.spec.ID, ReplicaID: g.replicaID, Founders: g.spec.Founders, Existing: existing,
		Leaving: g.restarted || g.seatOf(g.replicaID).Leaving,
		State:   g.replica, MaySendSnapshot: g.guard.MaySendSnapshot,
	})
	switch {
	case g.node.life.Err() != nil: // the replica could not load its snapshot
		err = context.Cause(g.node.life)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
		err = g.named(err)
	default:
		err = g.wire()
	}
	if err != nil {
		_ = g.close()
		return err
	}
	g.member.mu.Lock()
	defer g.member.mu.Unlock()
	g.member.groups[g.spec.ID] = g
	return nil
}

func (g *group) startReplica() (err error) {
	n, dir := g.node, raft.GroupDir(g.member.dir, g.spec.ID)
	if err := durable.MakeDir(dir); err != nil {
		return err
	}
	if g.trail, err = breadcrumb.Open(filepath.Join(dir, "running")); err != nil {
		return fmt.Errorf("cannot write to the data directory: %w", err)
	}
	if g.skip, err = n.skipsFor(&g.spec); err != nil {
		return err
	}
	if err := g.checkLastRun(); err != nil {
		return err
	}
	config := replica.Config{Fail: g.fail, Applied: n.metrics.Apply.Observe}
	if config.Config, err = n.rebuildConfig(g.spec.Outline(), g.skip); err != nil {
		return err
	}
	config.Controls.Running = g.trail.Running()
	if g.replica, err = replica.New(config); err != nil {
		return err
	}
	// The watchdog outlives the node's life, since stopping may be what hangs.
	ctx, cancel := context.WithCancel(context.Background())
	var watchdog sync.WaitGroup
	watchdog.Go(func() { g.replica.Watchdog(ctx, n.config.HangTimeout) })
	g.stopWatchdog = func() { cancel(); watchdog.Wait() }
	g.guard, err = divergence.NewGuard(g.guardConfig(filepath.Join(dir, divergence.FileName)))
	return err
}

func (g *group) wire() (err error) {
	n := g.node
	g.ingress = ingress.New(ingress.Config{
		Group:          g.raft,
		Replica:        g.replica,
		Clock:          n.readClock,
		AwaitReplicas:  g.awaitReplicas,
		Committed:      n.metrics.Commit.Observe,
		Opening:        g.firstCatalog,
		Log:            g.log,
		ClusterID:      g.member.clusterID,
		ServiceVersion: g.spec.ServiceVersion,
		Restored:       g.spec.Restored,
		Limits:         machine.Limits(n.config.Limits),
	})
	g.compactor = &compaction.Compactor{
		Floor:   func() uint64 { return compaction.Floor(uint64(n.config.SnapshotAfter), g.member.count()) },
		Group:   g.raft,
		Replica: g.replica,
		Others: func() (rank, members, applied uint64) {
			all := g.seats()
			at := slices.IndexFunc(all, func(seat membership.Member) bool { return seat.Replica == g.replicaID })
			return uint64(max(at, 0)), uint64(max(len(all), 1)), g.leastApplied()
		},
		HasRoom: func() bool { return n.disk.HasRoomFor(g.replica.Progress().Snapshot.Size) },
		Took:    n.metrics.Snapshot.Observe,
		Log:     g.log,
	}
	if n.config.Archive != "" {
		dir := history.ArchiveDir(n.config.Archive, g.member.clusterID, g.spec.Outline(), n.config.ID)
		if err = durable.MakeDir(dir); err == nil {
			g.compactor.Archive, err = history.OpenArchive(dir)
		}
		if err != nil {
			return fmt.Errorf("cannot use the archive: %w", err)
		}
	}
	return nil
}

// run sets a replica that has started to work.
func (g *group) run() {
	g.workers.Go(func() {
		if err := g.guard.Run(g.life); err != nil {
			g.fail(err)
		}
	})
	g.workers.Go(func() { g.compactor.Run(g.life) })
	g.workers.Go(g.followLeadership)
}

// close undoes as much as startReplica has done.
func (g *group) close() (err error) {
	g.closing.Do(func() {
		if g.end(); g.replica != nil {
			g.replica.Close() // no callback runs after this
			g.stopWatchdog()
		}
		if g.trail != nil {
			err = g.trail.Close()
		}
	})
	return err
}
