package raft

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/lni/dragonboat/v4/config"
	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"

	"github.com/lockstep/lockstep/internal/raft/wal"
)

// maxReadSize bounds one read of the log. Dragonboat asks for 64 MiB at a time,
// on the goroutine that sends heartbeats, and queues dozens of such reads.
const maxReadSize = 4 << 20

// store is the log as dragonboat sees it.
type store struct {
	*wal.Store

	layout layout
	groups *groups
	synced func(time.Duration)
	// halt reports a failure of the disk, and ends halted.
	halt   func(error)
	halted context.Context
}

type storeFactory struct{ store *store }

func (storeFactory) Name() string { return wal.Name }

func (f storeFactory) Create(config.NodeHostConfig, config.LogDBCallback, []string, []string) (raftio.ILogDB, error) {
	return f.store, nil
}

// must never returns an error: given one, dragonboat would end the process, or
// take a damaged entry for a compacted one. It blocks for good instead.
func (s *store) must(err error) error {
	if err != nil {
		s.halt(err)
		select {}
	}
	return nil
}

// stopIfHalted keeps the log from recording a snapshot whose files may not be durable.
func (s *store) stopIfHalted() {
	if s.halted.Err() != nil {
		select {}
	}
}

func (s *store) SaveRaftState(updates []pb.Update, worker uint64) error {
	s.stopIfHalted()
	for i := range updates {
		if g := s.groups.get(updates[i].ShardID); g != nil {
			g.backlog.saving(&updates[i])
			g.noteChanges(updates[i].EntriesToSave)
		}
	}
	if slices.ContainsFunc(updates, replicates) {
		runtime.Gosched() // so that the followers' copies leave before this thread waits for the disk
	}
	if slices.ContainsFunc(updates, func(u pb.Update) bool { return len(u.EntriesToSave) > 0 }) {
		defer func(started time.Time) { s.synced(time.Since(started)) }(time.Now())
	}
	return s.must(s.Store.SaveRaftState(updates, worker))
}

func replicates(u pb.Update) bool {
	return len(u.EntriesToSave) > 0 && slices.ContainsFunc(u.Messages, func(m pb.Message) bool { return m.Type == pb.Replicate })
}

func (s *store) SaveSnapshots(updates []pb.Update) error {
	s.stopIfHalted()
	return s.must(s.Store.SaveSnapshots(updates))
}

func (s *store) RemoveEntriesTo(groupID, replicaID, index uint64) error {
	return s.must(s.Store.RemoveEntriesTo(groupID, replicaID, index))
}

func (s *store) IterateEntries(entries []pb.Entry, size, groupID, replicaID, low, high, maxSize uint64) ([]pb.Entry, uint64, error) {
	limit := maxSize
	if maxSize != math.MaxUint64 { // which means that the caller needs them all
		limit = min(maxSize, maxReadSize)
	}
	entries, size, err := s.Store.IterateEntries(entries, size, groupID, replicaID, low, high, limit)
	if size > limit {
		size = max(size, maxSize+1) // dragonboat accepts a short read only if it passed its own limit
	}
	return entries, size, s.must(err)
}

func (s *store) GetSnapshot(groupID, replicaID uint64) (pb.Snapshot, error) {
	snapshot, err := s.Store.GetSnapshot(groupID, replicaID)
	if !s.groups.runs(groupID, replicaID) && pb.IsEmptySnapshot(snapshot) {
		// It was erased while sending an older one, which dragonboat now removes, and panics if there is no newer.
		return pb.Snapshot{Index: math.MaxUint64}, nil
	}
	if !pb.IsEmptySnapshot(snapshot) {
		snapshot.Filepath = s.layout.snapshotFile(groupID, replicaID, snapshot.Index)
	}
	return snapshot, err
}

// Close leaves the log to the host, which opened it.
func (*store) Close() error { return nil }
