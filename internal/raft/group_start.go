package raft

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/lni/dragonboat/v4/config"
	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
	sm "github.com/lni/dragonboat/v4/statemachine"

	"github.com/lockstep/lockstep/internal/raft/transport"
)

// GroupConfig describes this member's replica of a group.
type GroupConfig struct {
	ID uint64
	// Founders are the replica ids with which the group began.
	Founders []uint64
	// Existing says that this replica has run before, so its state must be there.
	// To vote again without it would lose acknowledged writes.
	Existing bool
	State    StateMachine
}

// StartGroup loads a group's snapshot, and returns while its log is replaying.
// By then the group has state on disk, so later starts may say Existing.
func (h *Host) StartGroup(ctx context.Context, cfg GroupConfig) (_ *Group, err error) {
	defer recoverAsError(&err)
	if err := h.checkStored(cfg); err != nil {
		return nil, err
	}
	founders := map[uint64]string{}
	for _, id := range cfg.Founders {
		founders[id] = transport.Name(id)
	}
	g := &Group{
		engine:  h.engine,
		halted:  h.halted,
		id:      cfg.ID,
		session: h.engine.GetNoOPSession(cfg.ID),
		adapter: &adapter{state: cfg.State, backlog: &h.backlog, snapshotDir: h.layout.snapshotDir(cfg.ID, h.config.ReplicaID)},
	}
	err = h.engine.StartConcurrentReplica(founders, false,
		func(uint64, uint64) sm.IConcurrentStateMachine { return g.adapter },
		config.Config{
			ShardID:      cfg.ID,
			ReplicaID:    h.config.ReplicaID,
			ElectionRTT:  electionTicks,
			HeartbeatRTT: heartbeatTicks,
			// Members that differ in these panic, so they can never change.
			PreVote:     true,
			CheckQuorum: true,
			// Dragonboat counts entries, which bounds nothing when they are
			// batches. Only Group.Snapshot compacts.
			CompactionOverhead: math.MaxUint64,
			WaitReady:          true,
		})
	if err != nil {
		return nil, err
	}
	if cfg.Existing {
		return g, nil
	}
	return g, h.awaitStored(ctx, cfg.ID)
}

// checkStored finds what is missing or damaged while that can still be an error.
func (h *Host) checkStored(cfg GroupConfig) error {
	snapshot, err := h.store.GetSnapshot(cfg.ID, h.config.ReplicaID)
	if err != nil {
		return fmt.Errorf("cannot read the log in %s: %w", h.layout.logDir, err)
	}
	if !pb.IsEmptySnapshot(snapshot) {
		if err := checkSnapshotFile(snapshot.Filepath); err != nil {
			return err
		}
	}
	stored, err := h.store.ReadRaftState(cfg.ID, h.config.ReplicaID, snapshot.Index)
	switch {
	case err == nil:
		cfg.State.ExpectReplay(stored.State.Commit)
	case !errors.Is(err, raftio.ErrNoSavedLog):
		return fmt.Errorf("cannot read the log in %s: %w", h.layout.logDir, err)
	case cfg.Existing:
		return fmt.Errorf("the log is missing from %s", h.layout.logDir)
	}
	return nil
}

// awaitStored waits until a new group's first state has been synced.
func (h *Host) awaitStored(ctx context.Context, groupID uint64) error {
	for {
		if _, err := h.store.ReadRaftState(groupID, h.config.ReplicaID, 0); err == nil {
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
