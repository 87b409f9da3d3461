package raft

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"

	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/raft/wal"
)

// Stored is what a member has on disk of one group: a [history.Source] that
// begins at its latest snapshot. It is safe for concurrent use.
type Stored struct {
	log                *wal.Store
	layout             layout
	groupID, replicaID uint64
}

// OpenStored reads the directory of a host that is not running, and changes nothing in it.
func OpenStored(dir, clusterID string, groupID, replicaID uint64) (_ *Stored, err error) {
	s := &Stored{groupID: groupID, replicaID: replicaID}
	if s.layout, err = findLayout(dir, deploymentOf(clusterID)); err == nil {
		s.log, err = wal.OpenReadOnly(s.layout.logDir)
	}
	return s, err
}

// Sibling is another replica in the same directory. It lasts until s is closed.
func (s *Stored) Sibling(groupID, replicaID uint64) *Stored {
	return &Stored{log: s.log, layout: s.layout, groupID: groupID, replicaID: replicaID}
}

// Close is for what OpenStored returned.
func (s *Stored) Close() error { return s.log.Close() }

// Extent says how far the log reaches. It is all zeros if nothing is stored.
func (s *Stored) Extent() (history.Extent, error) {
	snapshot, err := s.log.GetSnapshot(s.groupID, s.replicaID)
	if err != nil {
		return history.Extent{}, err
	}
	state, err := s.log.ReadRaftState(s.groupID, s.replicaID, snapshot.Index)
	if errors.Is(err, raftio.ErrNoSavedLog) {
		return history.Extent{}, nil
	}
	return history.Extent{Snapshot: snapshot.Index, Committed: state.State.Commit, Last: state.FirstIndex + state.EntryCount - 1}, err
}

// LastTerm is the term of the entry at extent.Last. Of two logs, Raft prefers
// the one with the higher last term, and then the longer.
func (s *Stored) LastTerm(extent history.Extent) (uint64, error) {
	if extent.Last <= extent.Snapshot {
		snapshot, err := s.log.GetSnapshot(s.groupID, s.replicaID)
		return snapshot.Term, err
	}
	read, _, err := s.log.IterateEntries(nil, 0, s.groupID, s.replicaID, extent.Last, extent.Last+1, maxReadSize)
	if len(read) == 0 {
		return 0, err
	}
	return read[0].Term, err
}

// Base implements [history.Source].
func (s *Stored) Base() (uint64, io.ReadCloser, error) {
	for last := uint64(0); ; {
		extent, err := s.Extent()
		if err != nil {
			return 0, nil, err
		}
		if extent.Snapshot == 0 {
			return s.openOrigin()
		}
		state, err := openSnapshotFile(s.snapshotFile(extent.Snapshot))
		if !errors.Is(err, fs.ErrNotExist) || extent.Snapshot == last { // or else a newer one may have replaced it
			return extent.Snapshot, state, err
		}
		last = extent.Snapshot
	}
}

func (s *Stored) snapshotFile(index uint64) string {
	return s.layout.snapshotFile(s.groupID, s.replicaID, index)
}

// Entries implements [history.Source].
func (s *Stored) Entries(after, last uint64) iter.Seq2[history.Entry, error] {
	return func(yield func(history.Entry, error) bool) {
		for next := after + 1; next <= last; {
			read, _, err := s.log.IterateEntries(nil, 0, s.groupID, s.replicaID, next, last+1, maxReadSize)
			if err == nil && len(read) == 0 {
				err = fmt.Errorf("entry %d: %w", next, history.ErrGone)
			}
			if err != nil {
				yield(history.Entry{}, err)
				return
			}
			for _, e := range read {
				// The rest are Raft's own. Dragonboat puts one byte before each of ours.
				if next = e.Index + 1; e.Type == pb.EncodedEntry && !yield(history.Entry{Index: e.Index, Data: e.Cmd[1:]}, nil) {
					return
				}
			}
		}
	}
}

// The folder keptDir holds states that Raft knows nothing of: the origin, from
// which a restored cluster's log begins, and the snapshot before the latest.
const (
	originName   = "origin"
	previousName = "snapshot-%d"
)

// WriteOrigin stores the state from which a new group's log begins, before its host starts.
func WriteOrigin(dir string, groupID uint64, write func(io.Writer) error) error {
	kept := keptDir(dir, groupID)
	if err := durable.MakeDir(kept); err != nil {
		return err
	}
	return durable.Write(filepath.Join(kept, originName), write)
}

func (s *Stored) kept(name string) string {
	return filepath.Join(keptDir(s.layout.dir, s.groupID), name)
}

func (s *Stored) openOrigin() (uint64, io.ReadCloser, error) {
	file, err := os.Open(s.kept(originName))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil, nil
	} else if err != nil {
		return 0, nil, err
	}
	return 0, file, nil
}

// keep links the snapshot at index, so that it outlives the next. Only replay
// needs it, so a failure does no harm.
func (s *Stored) keep(index uint64) {
	if durable.MakeDir(s.kept("")) == nil {
		_ = os.Link(s.snapshotFile(index), s.kept(fmt.Sprintf(previousName, index)))
	}
}

// dropKept removes all but the snapshot at index. There must be a snapshot, which makes the origin needless.
func (s *Stored) dropKept(index uint64) {
	files, _ := os.ReadDir(s.kept("")) // it is usually missing
	for _, file := range files {
		if file.Name() != fmt.Sprintf(previousName, index) {
			_ = os.Remove(s.kept(file.Name())) // the next snapshot tries again
		}
	}
}

// Earliest is the same history, from as far back as the log reaches.
func (s *Stored) Earliest() history.Source { return earliest{s} }

type earliest struct{ *Stored }

func (e earliest) Base() (uint64, io.ReadCloser, error) {
	if e.holds(1) {
		return e.openOrigin()
	}
	files, _ := os.ReadDir(e.kept("")) // it is usually missing
	for _, file := range files {
		var index uint64
		if _, err := fmt.Sscanf(file.Name(), previousName, &index); err == nil && e.holds(index+1) {
			state, err := openSnapshotFile(e.kept(file.Name()))
			return index, state, err
		}
	}
	return e.Stored.Base()
}

func (s *Stored) holds(index uint64) bool {
	found, _, _ := s.log.IterateEntries(nil, 0, s.groupID, s.replicaID, index, index+1, 0) // it reads no disk
	return len(found) > 0
}
