package raft

import (
	"errors"

	"github.com/lni/dragonboat/v4"
	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

// Dragonboat stops a replica as it applies its own removal. If that replica led, it may be the
// only one to know of the commit, and the others then wait for a vote that never comes. So its
// word of the commit is not held back, and it can be started again just short of its removal.

// Removed reports whether the replica has stopped by itself, at its own removal.
func (g *Group) Removed() bool {
	_, _, _, err := g.engine.GetLeaderID(g.id)
	return errors.Is(err, dragonboat.ErrShardNotFound) && !g.stopped.Load()
}

// noteChanges keeps ownRemoval true of the last change of members among the log's entries.
func (g *Group) noteChanges(entries []pb.Entry) {
	for i := range entries {
		if e := &entries[i]; e.Type == pb.ConfigChangeEntry {
			var change pb.ConfigChange
			if change.Unmarshal(e.Cmd) == nil && change.Type == pb.RemoveNode && change.ReplicaID == g.Stored.replicaID {
				g.ownRemoval.Store(e.Index)
			} else {
				g.ownRemoval.Store(0)
			}
		}
	}
}

// findOwnRemoval reads the log after the snapshot.
func (g *Group) findOwnRemoval(snapshot, last uint64) error {
	for next := snapshot + 1; next <= last; {
		read, _, err := g.Stored.log.IterateEntries(nil, 0, g.id, g.Stored.replicaID, next, last+1, maxReadSize)
		if err != nil || len(read) == 0 {
			return err
		}
		g.noteChanges(read)
		next += uint64(len(read))
	}
	return nil
}

// ReadRaftState has a replica forget that its own removal is committed. That is as safe as never
// having heard, since it is the last change of members, and all before it stay committed.
func (s *store) ReadRaftState(groupID, replicaID, snapshotIndex uint64) (raftio.RaftState, error) {
	state, err := s.Store.ReadRaftState(groupID, replicaID, snapshotIndex)
	if g := s.groups.get(groupID); g != nil && g.ownRemoval.Load() > snapshotIndex {
		state.State.Commit = min(state.State.Commit, g.ownRemoval.Load()-1)
	}
	return state, err
}
