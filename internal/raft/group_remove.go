package raft

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/lni/dragonboat/v4"

	"github.com/lockstep/lockstep/internal/inject"
)

const unloadPause = 10 * time.Millisecond

// StopGroup ends a replica's part in its group. Whatever waits on it fails.
func (h *Host) StopGroup(g *Group) {
	g.stopped.Store(true)
	_ = h.engine.StopReplica(g.id, g.Stored.replicaID) // one that Raft has removed has stopped by itself
}

// Stopped reports whether [Host.StopGroup] has ended the replica.
func (g *Group) Stopped() bool { return g.stopped.Load() }

// Erase removes all that a replica has stored, once its service is out of any callback.
// The replica has been stopped or was never started, and must never start again.
func (h *Host) Erase(ctx context.Context, groupID, replicaID uint64) (err error) {
	defer recoverAsError(&err)
	for err = dragonboat.ErrShardNotStopped; errors.Is(err, dragonboat.ErrShardNotStopped); {
		if err = h.engine.RemoveData(groupID, replicaID); err != nil {
			select {
			case <-time.After(unloadPause):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	if err != nil {
		return err
	}
	h.groups.remove(groupID)
	return errors.Join(inject.Disk.RemoveAll(h.layout.snapshotDir(groupID, replicaID)), inject.Disk.RemoveAll(GroupDir(h.layout.dir, groupID)))
}

// Prune finishes what a crash kept [Host.Erase] from doing. It comes before any group
// starts. seats gives this member's replica id in each group that it is still part of.
func (h *Host) Prune(ctx context.Context, seats map[uint64]uint64) error {
	stored, err := h.store.ListNodeInfo()
	for _, replica := range stored {
		if seats[replica.ShardID] != replica.ReplicaID && err == nil {
			err = h.Erase(ctx, replica.ShardID, replica.ReplicaID)
		}
	}
	for _, part := range subdirectories(h.layout.deploymentDir) {
		for _, dir := range subdirectories(part) {
			if groupID, replicaID := ownerOf(dir); groupID != 0 && seats[groupID] != replicaID {
				err = errors.Join(err, inject.Disk.RemoveAll(dir))
			}
		}
	}
	for _, dir := range subdirectories(filepath.Dir(GroupDir(h.layout.dir, 0))) {
		if groupID, notOurs := strconv.ParseUint(filepath.Base(dir), 10, 64); notOurs == nil && seats[groupID] == 0 {
			err = errors.Join(err, inject.Disk.RemoveAll(dir))
		}
	}
	return err
}

func subdirectories(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // it may not have been made yet
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
