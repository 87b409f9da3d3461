package wal

import (
	"errors"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

// Name is what dragonboat knows this kind of store by.
const Name = "lockstep-wal"

var _ raftio.ILogDB = (*Store)(nil)

// Name implements [raftio.ILogDB].
func (*Store) Name() string { return Name }

// BinaryFormat implements [raftio.ILogDB]. Segments carry our own version.
func (*Store) BinaryFormat() uint32 { return raftio.PlainLogDBBinVersion }

// SaveRaftState saves the updates of any number of groups with one sync. A commit
// index alone is not written: Raft learns it again, so it waits for the next batch.
func (s *Store) SaveRaftState(updates []pb.Update, _ uint64) error {
	return s.write(false, func(records []record) []record {
		for i := range updates {
			records = s.appendUpdate(records, &updates[i])
		}
		return records
	})
}

func (s *Store) appendUpdate(records []record, u *pb.Update) []record {
	id := raftio.NodeInfo{ShardID: u.ShardID, ReplicaID: u.ReplicaID}
	if !pb.IsEmptySnapshot(u.Snapshot) {
		records = append(records, snapshotRecord(kindInstall, id, &u.Snapshot))
	}
	for i := range u.EntriesToSave {
		records = append(records, entryRecord(id, &u.EntriesToSave[i]))
	}
	if pb.IsEmptyState(u.State) {
		return records
	}
	if p := s.index.replicas[id]; p != nil {
		if p.state.Term == u.Term && p.state.Vote == u.Vote {
			if !p.unsaved {
				s.unsaved = append(s.unsaved, p)
			}
			p.state, p.unsaved = u.State, true
			return records
		}
		p.unsaved = false
	}
	return append(records, stateRecord(id, u.State))
}

// SaveSnapshots notes snapshots that replicas took themselves. It ignores a
// replica that the log does not hold, which a late call would otherwise bring back.
func (s *Store) SaveSnapshots(updates []pb.Update) error {
	return s.write(false, func(records []record) []record {
		for i := range updates {
			u := &updates[i]
			if id := raftio.GetNodeInfo(u.ShardID, u.ReplicaID); s.index.replicas[id] != nil && !pb.IsEmptySnapshot(u.Snapshot) {
				records = append(records, snapshotRecord(kindSnapshot, id, &u.Snapshot))
			}
		}
		return records
	})
}

// SaveBootstrapInfo implements [raftio.ILogDB].
func (s *Store) SaveBootstrapInfo(groupID, replicaID uint64, bootstrap pb.Bootstrap) error {
	return s.write(false, func(records []record) []record {
		return append(records, record{kind: kindBootstrap, replica: raftio.GetNodeInfo(groupID, replicaID), blob: pb.MustMarshal(&bootstrap)})
	})
}

// RemoveEntriesTo compacts a replica's entries. It ignores a replica that the log does not hold.
func (s *Store) RemoveEntriesTo(groupID, replicaID, index uint64) error {
	defer s.upkeepDue.Notify()
	id := raftio.GetNodeInfo(groupID, replicaID)
	return s.write(false, func(records []record) []record {
		if s.index.replicas[id] == nil {
			return records
		}
		return append(records, record{kind: kindCompact, replica: id, numbers: [7]uint64{index}})
	})
}

// CompactEntriesTo has nothing to do: segments are reused as they come free.
func (*Store) CompactEntriesTo(_, _, _ uint64) (<-chan struct{}, error) {
	done := make(chan struct{})
	close(done)
	return done, nil
}

// RemoveNodeData implements [raftio.ILogDB].
func (s *Store) RemoveNodeData(groupID, replicaID uint64) error {
	defer s.upkeepDue.Notify()
	id := raftio.GetNodeInfo(groupID, replicaID)
	return s.write(false, func(records []record) []record {
		if p := s.index.replicas[id]; p != nil {
			p.unsaved = false
		}
		return append(records, record{kind: kindRemove, replica: id})
	})
}

// ImportSnapshot serves only a tool of dragonboat's that accepts corrupt files.
func (*Store) ImportSnapshot(pb.Snapshot, uint64) error { return errors.ErrUnsupported }
