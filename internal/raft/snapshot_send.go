package raft

import (
	"errors"

	"github.com/lni/dragonboat/v4"
)

// vetSnapshot runs before a snapshot is sent. A damaged one would be refused by its
// receiver again and again, or end that process. The state in memory is sound, so
// this member replaces the file, and Raft then sends the new one.
func (h *Host) vetSnapshot(groupID uint64, path string) error {
	if g := h.groups.get(groupID); g == nil || !g.maySendSnapshot() {
		return errors.New("this member's snapshot may not be sound")
	}
	err := checkSnapshotFile(path)
	if IsDamage(err) {
		h.config.Log.Error().Err(err).Msg("the snapshot cannot be sent, so a new one is being taken; check the disk")
		_ = nudge(h.halted, h.engine, groupID)
		_, _ = h.engine.RequestSnapshot(groupID, dragonboat.SnapshotOption{}, snapshotTimeout) // the next attempt to send asks again
	}
	return err
}
