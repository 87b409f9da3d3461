package raft

import (
	"math"
	"sync"

	"github.com/lni/dragonboat/v4/config"
	"github.com/lni/dragonboat/v4/plugin/tan"
	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

// maxReadSize bounds one read of the log. Dragonboat asks for 64 MiB at a time,
// on the goroutine that sends heartbeats, and queues dozens of such reads.
const maxReadSize = 4 << 20

// store is dragonboat's Tan log store, fitted to our layout and our large entries.
type store struct {
	raftio.ILogDB

	layout layout
	// writing is held over each write and its sync. Tan syncs outside its own
	// lock, so a snapshot's record could otherwise race with a change of file.
	writing sync.Mutex
}

type storeFactory struct{ store *store }

func (storeFactory) Name() string { return tan.Factory.Name() }

func (f storeFactory) Create(host config.NodeHostConfig, callback config.LogDBCallback, _, _ []string) (raftio.ILogDB, error) {
	dirs := []string{f.store.layout.logDir}
	db, err := tan.Factory.Create(host, callback, dirs, dirs)
	if err != nil {
		return nil, err
	}
	f.store.ILogDB = db
	return f.store, nil
}

func storeConfig() config.LogDBConfig {
	cfg := config.GetTinyMemLogDBConfig()
	cfg.Shards = 1
	cfg.KVWriteBufferSize = 3 << 20 // Tan allocates sixteen of these
	return cfg
}

func (s *store) SaveRaftState(updates []pb.Update, worker uint64) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.ILogDB.SaveRaftState(updates, worker)
}

func (s *store) SaveSnapshots(updates []pb.Update) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.ILogDB.SaveSnapshots(updates)
}

func (s *store) RemoveEntriesTo(groupID, replicaID, index uint64) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.ILogDB.RemoveEntriesTo(groupID, replicaID, index)
}

func (s *store) IterateEntries(entries []pb.Entry, size, groupID, replicaID, low, high, maxSize uint64) ([]pb.Entry, uint64, error) {
	limit := maxSize
	if maxSize != math.MaxUint64 { // which means that the caller needs them all
		limit = min(maxSize, maxReadSize)
	}
	entries, size, err := s.ILogDB.IterateEntries(entries, size, groupID, replicaID, low, high, limit)
	if size > limit {
		size = max(size, maxSize+1) // dragonboat accepts a short read only if it passed its own limit
	}
	return entries, size, err
}

func (s *store) GetSnapshot(groupID, replicaID uint64) (pb.Snapshot, error) {
	snapshot, err := s.ILogDB.GetSnapshot(groupID, replicaID)
	if !pb.IsEmptySnapshot(snapshot) {
		snapshot.Filepath = s.layout.snapshotFile(groupID, replicaID, snapshot.Index)
	}
	return snapshot, err
}

// hasState reports whether a replica that has no snapshot has synced anything.
func (s *store) hasState(groupID, replicaID uint64) bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.ReadRaftState(groupID, replicaID, 0)
	return err == nil
}
