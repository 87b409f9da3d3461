package wal

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

const modelGroups = 3

var tinySizes = sizes{minSegment: 4 * blockSize, maxSegment: 8 * blockSize, maxSpare: 24 * blockSize, maxMove: 3 * blockSize}

// model is the specification: what each group's replica must read back.
type model [modelGroups]modelReplica

type modelReplica struct {
	bootstrapped bool
	state        pb.State
	savedCommit  uint64 // a crash may take the commit index back this far
	snapshot     uint64
	removed      uint64 // the index before entries
	entries      []pb.Entry
}

func (p *modelReplica) last() uint64 { return p.removed + uint64(len(p.entries)) }

// operation changes a store as the function that returned it changed the model.
type operation func(*Store) error

func (m *model) randomOperation(random *rand.Rand) operation {
	return m.randomOperationAmong(random, modelGroups)
}

// randomOperationAmong leaves all but the first groups quiet.
func (m *model) randomOperationAmong(random *rand.Rand, groups int) operation {
	group := random.Uint64N(uint64(groups))
	p, synced := &m[group], true
	var op operation
	switch choice := random.IntN(20); {
	case choice == 0:
		p.bootstrapped = true
		op = func(s *Store) error { return s.SaveBootstrapInfo(group, 1, pb.Bootstrap{Join: true}) }
	case choice == 1:
		*p = modelReplica{}
		op = func(s *Store) error { return s.RemoveNodeData(group, 1) }
	case choice < 6 && p.state.Commit > p.snapshot:
		p.snapshot = p.state.Commit
		update := pb.Update{ShardID: group, ReplicaID: 1, Snapshot: pb.Snapshot{Index: p.snapshot}}
		op = func(s *Store) error { return s.SaveSnapshots([]pb.Update{update}) }
	case choice < 10 && p.snapshot > p.removed:
		index := p.snapshot - random.Uint64N(2)
		p.entries, p.removed = p.entries[index-p.removed:], index
		op = func(s *Store) error { return s.RemoveEntriesTo(group, 1, index) }
	default:
		var updates []pb.Update
		synced = false
		for _, g := range random.Perm(groups)[:1+random.IntN(groups)] {
			update, mustSync := m[g].randomUpdate(random)
			update.ShardID, update.ReplicaID = uint64(g), 1
			updates, synced = append(updates, update), synced || mustSync
		}
		op = func(s *Store) error { return s.SaveRaftState(updates, 1) }
	}
	for i := range m {
		if synced {
			m[i].savedCommit = m[i].state.Commit
		}
	}
	return op
}

func (p *modelReplica) randomUpdate(random *rand.Rand) (u pb.Update, mustSync bool) {
	before := p.state
	if p.state.Term == 0 || random.IntN(10) == 0 {
		p.state.Term, p.state.Vote = p.state.Term+1, random.Uint64N(3)
	}
	if random.IntN(15) == 0 {
		u.Snapshot.Index = p.state.Commit + 1 + random.Uint64N(4)
		p.snapshot, p.removed, p.state.Commit, p.entries = u.Snapshot.Index, u.Snapshot.Index, u.Snapshot.Index, nil
	}
	if count := random.IntN(4); count > 0 {
		kept := max(p.state.Commit, p.last()-min(p.last(), random.Uint64N(3)))
		for i := range uint64(count) {
			u.EntriesToSave = append(u.EntriesToSave, randomEntry(random, kept+1+i, p.state.Term))
		}
		p.entries = slices.Concat(p.entries[:kept-p.removed], u.EntriesToSave)
	}
	p.state.Commit = min(p.state.Commit+random.Uint64N(4), p.last())
	if p.state != before {
		u.State = p.state
	}
	return u, p.state.Term != before.Term || u.Snapshot.Index > 0 || len(u.EntriesToSave) > 0
}

func randomEntry(random *rand.Rand, index, term uint64) pb.Entry {
	e := pb.Entry{Index: index, Term: term, Type: pb.EncodedEntry, Key: random.Uint64(), ClientID: 2, SeriesID: 3, RespondedTo: 4}
	size := []int{0, 30, 411, 600, 3000, 3939}[random.IntN(6)] // two end on a sector's and a block's boundary
	if random.IntN(40) == 0 {
		size = 9 * blockSize
	}
	for range size {
		e.Cmd = append(e.Cmd, byte(random.Uint32()))
	}
	return e
}

// check compares everything that a store can be asked. After a crash it accepts,
// and adopts, any commit index that was not yet due on disk.
func (m *model) check(s *Store, crashed bool) error {
	for group := range m {
		if err := m[group].check(s, uint64(group), crashed); err != nil {
			return fmt.Errorf("group %d: %w", group, err)
		}
	}
	return checkCounts(s)
}

// checkCounts works out afresh what the store keeps running counts of.
func checkCounts(s *Store) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	live := map[*segment]int64{}
	for _, p := range s.index.replicas {
		for _, at := range p.entries {
			live[at.segment] += int64(at.size)
		}
	}
	for _, seg := range s.used {
		if seg.live != live[seg] {
			return fmt.Errorf("%s counts %d live bytes and has %d", seg.name(), seg.live, live[seg])
		}
		delete(live, seg)
	}
	if len(live) > 0 {
		return fmt.Errorf("entries lie in %d segments that were given up", len(live))
	}
	if size := payloadSize(s.index.checkpoint(nil)) - batchHeaderSize; size != s.index.checkpointSize {
		return fmt.Errorf("a checkpoint takes %d bytes, not %d", size, s.index.checkpointSize)
	}
	return nil
}

func (p *modelReplica) check(s *Store, group uint64, crashed bool) error {
	listed, _ := s.ListNodeInfo()
	bootstrap, err := s.GetBootstrapInfo(group, 1)
	if bootstrap.Join != p.bootstrapped || (err == nil) != p.bootstrapped || slices.Contains(listed, raftio.GetNodeInfo(group, 1)) != p.bootstrapped {
		return fmt.Errorf("the bootstrap is %+v: %w", bootstrap, err)
	}
	if snapshot, err := s.GetSnapshot(group, 1); err != nil || snapshot.Index != p.snapshot {
		return fmt.Errorf("the snapshot is %d, not %d: %w", snapshot.Index, p.snapshot, err)
	}
	got, err := s.ReadRaftState(group, 1, p.snapshot)
	if crashed && got.State.Commit >= p.savedCommit && got.State.Commit <= p.state.Commit {
		p.state.Commit = got.State.Commit
	}
	want := raftio.RaftState{State: p.state, FirstIndex: p.snapshot + 1, EntryCount: p.last() - p.snapshot}
	if p.state.Term == 0 && !errors.Is(err, raftio.ErrNoSavedLog) || p.state.Term > 0 && got != want {
		return fmt.Errorf("the state is %+v, not %+v: %w", got, want, err)
	}
	entries, _, err := s.IterateEntries(nil, 0, group, 1, p.removed+1, math.MaxUint64, math.MaxUint64)
	if err != nil || len(entries) != len(p.entries) || len(entries) > 0 && !reflect.DeepEqual(entries, p.entries) {
		return fmt.Errorf("%d entries differ from the model's %d: %w", len(entries), len(p.entries), err)
	}
	for _, want := range p.entries {
		term, _, _ := s.IterateEntries(nil, 0, group, 1, want.Index, want.Index+1, 0)
		one, _, err := s.IterateEntries(nil, 0, group, 1, want.Index, math.MaxUint64, 1)
		if term[0].Term != want.Term || !reflect.DeepEqual(one, []pb.Entry{want}) {
			return fmt.Errorf("entry %d, read alone, differs: %w", want.Index, err)
		}
	}
	if gone, _, _ := s.IterateEntries(nil, 0, group, 1, p.removed, math.MaxUint64, math.MaxUint64); len(gone) > 0 {
		return fmt.Errorf("entry %d is still there", p.removed)
	}
	return nil
}
