package raft

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"time"

	"github.com/lni/dragonboat/v4/config"
	sm "github.com/lni/dragonboat/v4/statemachine"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/raft/wal"
	"github.com/lockstep/lockstep/internal/signal"
	"github.com/lockstep/lockstep/snapshot"
)

// GroupConfig describes this member's replica of a group.
type GroupConfig struct {
	ID uint64
	// ReplicaID is this member's in the group, as [catalog.Host] reads it.
	ReplicaID uint64
	// Founders are the replica ids with which the group began. A replica that
	// is not among them starts as a non-voter, and waits to be added.
	Founders []uint64
	// Existing says that this replica has run before, so its state must be there.
	// To vote again without it would lose acknowledged writes.
	Existing bool
	State    StateMachine
	// MaySendSnapshot reports whether the stored snapshot is fit for another member.
	MaySendSnapshot func() bool
}

// StartGroup loads a group's snapshot, and returns while its log is replaying.
// By then the group has state on disk, so later starts may say Existing.
func (h *Host) StartGroup(ctx context.Context, cfg GroupConfig) (_ *Group, err error) {
	defer recoverAsError(&err)
	defer h.running.Store(true)
	stored := &Stored{log: h.store.Store, layout: h.layout, groupID: cfg.ID, replicaID: cfg.ReplicaID}
	founders := map[uint64]string{}
	for _, id := range cfg.Founders {
		founders[id] = address(id)
	}
	joiner := founders[cfg.ReplicaID] == ""
	if joiner {
		founders = nil
	}
	extent, err := h.checkStored(stored, cfg.Existing, joiner)
	if err != nil {
		return nil, err
	}
	if err := cfg.State.Begin(stored, extent); err != nil {
		return nil, err
	}
	g := &Group{
		Stored:  stored,
		engine:  h.engine,
		halted:  h.halted,
		id:      cfg.ID,
		session: h.engine.GetNoOPSession(cfg.ID),

		maySendSnapshot: cfg.MaySendSnapshot,
		leaderChanged:   signal.New(),
	}
	h.groups.add(g)
	machine := &adapter{state: cfg.State, backlog: &g.backlog, stored: stored, saving: &g.saving}
	err = h.engine.StartConcurrentReplica(founders, joiner,
		func(uint64, uint64) sm.IConcurrentStateMachine { return machine },
		config.Config{
			ShardID:      cfg.ID,
			ReplicaID:    cfg.ReplicaID,
			ElectionRTT:  electionTicks,
			HeartbeatRTT: heartbeatTicks,
			// Members that differ in these panic, so they can never change.
			PreVote:     true,
			CheckQuorum: true,
			// Dragonboat counts entries, which bounds nothing when they are
			// batches. Only Group.Snapshot compacts.
			CompactionOverhead:  math.MaxUint64,
			OrderedConfigChange: true,
			// Dragonboat panics if a replica that was promoted restarts without this.
			IsNonVoting: joiner,
			WaitReady:   true,
		})
	if err != nil {
		return nil, err
	}
	if cfg.Existing || joiner { // a joiner has no state until the leader reaches it
		return g, nil
	}
	return g, h.awaitStored(ctx, cfg)
}

// Stores reports whether a replica has been started here before.
func (h *Host) Stores(groupID, replicaID uint64) bool {
	_, unknown := h.store.GetBootstrapInfo(groupID, replicaID)
	return unknown == nil
}

// checkStored finds what is missing or damaged while that can still be an error.
func (h *Host) checkStored(stored *Stored, existing, joiner bool) (history.Extent, error) {
	extent, err := stored.Extent()
	if err != nil {
		return extent, fmt.Errorf("cannot read the log in %s: %w", h.layout.logDir, err)
	}
	if _, unknown := h.store.GetBootstrapInfo(stored.groupID, stored.replicaID); existing && (unknown != nil || extent.Last == 0 && !joiner) {
		return extent, damage{fmt.Errorf("the log is missing from %s", h.layout.logDir)}
	}
	if extent.Snapshot > 0 {
		err = checkSnapshotFile(stored.snapshotFile(extent.Snapshot))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = damage{err}
	}
	return extent, err
}

type damage struct{ error }

// IsDamage reports whether a host or a group failed because its files are damaged or missing.
func IsDamage(err error) bool {
	_, missing := errors.AsType[damage](err)
	_, inLog := errors.AsType[*wal.DamageError](err)
	return missing || inLog || errors.Is(err, snapshot.ErrDamaged)
}

// awaitStored waits until a new group's first state has been synced.
func (h *Host) awaitStored(ctx context.Context, cfg GroupConfig) error {
	for {
		if _, err := h.store.ReadRaftState(cfg.ID, cfg.ReplicaID, 0); err == nil {
			return nil
		}
		select {
		case <-time.After(time.Millisecond):
		case <-h.halted.Done():
			return context.Cause(h.halted)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
