package wal

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

// view returns what is known of a replica, which may be nothing. mu is held.
func (s *Store) view(groupID, replicaID uint64) replica {
	if p := s.index.replicas[raftio.GetNodeInfo(groupID, replicaID)]; p != nil {
		return *p
	}
	return replica{first: 1}
}

// ListNodeInfo implements [raftio.ILogDB].
func (s *Store) ListNodeInfo() ([]raftio.NodeInfo, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.index.replicas)), func(id raftio.NodeInfo) bool { return s.index.replicas[id].bootstrap == nil }), nil
}

// GetBootstrapInfo implements [raftio.ILogDB].
func (s *Store) GetBootstrapInfo(groupID, replicaID uint64) (bootstrap pb.Bootstrap, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.view(groupID, replicaID).bootstrap
	if stored == nil {
		return bootstrap, raftio.ErrNoBootstrapInfo
	}
	err = bootstrap.Unmarshal(stored)
	return bootstrap, err
}

// GetSnapshot returns the latest snapshot, or an empty one.
func (s *Store) GetSnapshot(groupID, replicaID uint64) (snapshot pb.Snapshot, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = snapshot.Unmarshal(s.view(groupID, replicaID).snapshot)
	return snapshot, err
}

// ReadRaftState returns a replica's state, and the range of its entries after snapshotIndex.
func (s *Store) ReadRaftState(groupID, replicaID, snapshotIndex uint64) (raftio.RaftState, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.view(groupID, replicaID)
	if pb.IsEmptyState(p.state) {
		return raftio.RaftState{}, raftio.ErrNoSavedLog
	}
	// Entries may be applied, and a snapshot taken, before their commit is saved.
	p.state.Commit = max(p.state.Commit, p.snapshotIndex)
	first := max(p.first, snapshotIndex+1)
	return raftio.RaftState{State: p.state, FirstIndex: first, EntryCount: max(p.last+1, first) - first}, nil
}

// IterateEntries appends the entries from low up to but not including high, and
// stops after the one that takes size past maxSize. A maxSize of 0 is how
// dragonboat asks for an entry's term, and gets only that, from memory.
func (s *Store) IterateEntries(entries []pb.Entry, size, groupID, replicaID, low, high, maxSize uint64) ([]pb.Entry, uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.view(groupID, replicaID)
	if low < p.first || low > p.last || low >= high {
		return entries, size, nil
	}
	wanted := p.entries[low-p.first : min(high, p.last+1)-p.first]
	if maxSize == 0 {
		return append(entries, pb.Entry{Index: low, Term: wanted[0].term}), size + uint64(wanted[0].size), nil
	}
	for i, at := range wanted {
		if size += uint64(at.size); size > maxSize {
			wanted = wanted[:i+1]
			break
		}
	}
	for len(wanted) > 0 {
		run := nearby(wanted)
		var err error
		if entries, err = s.readRun(entries, run); err != nil {
			return nil, 0, err
		}
		wanted = wanted[len(run):]
	}
	return entries, size, nil
}

// nearby returns the leading locations that one read should cover. A moved entry
// may lie after the one that follows it.
func nearby(locations []location) []location {
	const maxGap, maxRead = 4 * blockSize, bufferSize / 2
	for i := 1; i < len(locations); i++ {
		previous, next := locations[i-1], locations[i]
		if next.segment != previous.segment || next.offset < previous.offset || next.offset-previous.offset-int64(previous.size) > maxGap || next.offset-locations[0].offset > maxRead {
			return locations[:i]
		}
	}
	return locations
}

func (s *Store) readRun(entries []pb.Entry, run []location) ([]pb.Entry, error) {
	seg, last := run[0].segment, run[len(run)-1]
	start := fileOffset(run[0].offset) / blockSize * blockSize
	sectors := s.sized(diskSize(int(last.offset-payloadAt(start)) + last.size))
	if err := seg.read(sectors, start); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", s.disk.path(seg.name()), err)
	}
	for at := 0; at < len(sectors); at += sectorSize {
		if !stampOf(sectors[at:]).of(seg.number) {
			return nil, s.damage(seg.number, start+int64(at), "a sector has a wrong stamp")
		}
	}
	payload := dropStamps(sectors)
	for _, at := range run {
		r, ok := decodeRecord(payload[at.offset-payloadAt(start):])
		if !ok {
			return nil, s.damage(seg.number, fileOffset(at.offset), "a record has a wrong checksum")
		}
		r.blob = bytes.Clone(r.blob)
		entries = append(entries, r.entry())
	}
	return entries, nil
}
