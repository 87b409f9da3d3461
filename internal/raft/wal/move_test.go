package wal

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

// These differ only in their highest bit.
var (
	quietID = raftio.NodeInfo{ShardID: 7, ReplicaID: math.MaxUint64}
	busyID  = raftio.NodeInfo{ShardID: 7, ReplicaID: math.MaxInt64}
)

func command(index uint64, size int) []byte { return bytes.Repeat([]byte{byte(index)}, size) }

func (r *run) save(id raftio.NodeInfo, index uint64, size int) {
	r.t.Helper()
	entries := []pb.Entry{{Index: index, Term: 1, Cmd: command(index, size)}}
	r.must(r.store.SaveRaftState([]pb.Update{{ShardID: id.ShardID, ReplicaID: id.ReplicaID, EntriesToSave: entries}}, 1))
}

// churn gives the busy replica an entry, and compacts now and then.
func (r *run) churn(index uint64, size int) {
	r.t.Helper()
	if r.save(busyID, index, size); index%4 == 0 {
		r.must(r.store.RemoveEntriesTo(busyID.ShardID, busyID.ReplicaID, index-1))
	}
}

// expectEntries checks that a replica holds what save gave it, from 1 to last.
func (r *run) expectEntries(id raftio.NodeInfo, last uint64, size int) {
	r.t.Helper()
	entries, _, err := r.store.IterateEntries(nil, 0, id.ShardID, id.ReplicaID, 1, math.MaxUint64, math.MaxUint64)
	if r.must(errors.Join(err, checkCounts(r.store))); uint64(len(entries)) != last {
		r.t.Fatalf("%v has %d entries, not %d", id, len(entries), last)
	}
	for i, e := range entries {
		if e.Index != uint64(i+1) || !bytes.Equal(e.Cmd, command(e.Index, size)) {
			r.t.Fatalf("entry %d of %v differs", i+1, id)
		}
	}
}

// rest does all the upkeep there is, which must come to an end.
func (r *run) rest() {
	r.t.Helper()
	for pieces := 0; r.tend(); pieces++ {
		if pieces == 2000 {
			r.t.Fatal("the log does not come to rest")
		}
	}
	r.must(r.store.err)
}

func (r *run) prepareFiles() {
	r.t.Helper()
	for more := true; more; {
		var err error
		more, err = r.store.keepUp()
		r.must(err)
	}
}

// pinnedRun has quiet entries that hold back many segments, and has moved nothing yet.
func pinnedRun(t *testing.T, count uint64, size int) *run {
	t.Helper()
	r := newRun(t, 1)
	for index := range count {
		r.save(quietID, index+1, size)
	}
	for index := range 100 + 3*count*uint64(size)/blockSize {
		r.churn(index+1, 100)
	}
	r.prepareFiles()
	return r
}

func TestAQuietReplicaBesideABusyOneLeavesDiskUseAndCopyingBounded(t *testing.T) {
	for _, size := range []int{10, 4000, 4*blockSize + 1, 9 * blockSize} {
		for _, thrifty := range []bool{false, true} {
			t.Run(fmt.Sprint(size, " bytes, thrifty ", thrifty), func(t *testing.T) {
				newRun(t, 1).churnBesideQuietEntries(size, thrifty)
			})
		}
	}
}

func (r *run) churnBesideQuietEntries(size int, thrifty bool) {
	const count = 6
	copied := 0
	for index := range uint64(count) {
		r.save(quietID, index+1, size)
	}
	// Twice what is live, the slack, the active and unused files, and the spare ones.
	live, file := int64(count*size+5*blockSize), max(tinySizes.maxSegment, int64(diskSize(size))+blockSize)
	limit := 2*live + (usualSlack+1+minUnused)*file + tinySizes.maxSpare
	if thrifty {
		limit = 2*live + (thriftySlack+1+minUnused)*file
	}
	if size > blockSize { // an entry that does not fit leaves the end of a file unused
		limit += count * min(int64(size), tinySizes.maxSegment)
	}
	for index := uint64(1); index <= 1500; index++ {
		r.store.SetThrifty(thrifty)
		r.churn(index, 100)
		before := r.disk.written
		r.rest()
		if copied += r.disk.written - before; r.disk.size() > limit {
			r.t.Fatalf("after %d entries the log takes %d bytes, over %d", index, r.disk.size(), limit)
		}
		if index%170 == 0 {
			r.disk = r.disk.afterPowerCut(r.random)
			r.reopen()
			r.expectEntries(quietID, count, size)
		}
	}
	if written := 1500 * 5 / 4 * blockSize; copied == 0 || copied > written {
		r.t.Fatalf("moves wrote %d bytes, and the busy replica %d", copied, written)
	}
}

func TestALoneReplicaIsNeverMoved(t *testing.T) {
	r := newRun(t, 1)
	r.store.SetThrifty(true)
	for index := range uint64(200) {
		r.save(quietID, index+1, 1) // nearly all padding
		r.rest()
	}
	if r.moves > 0 {
		t.Fatalf("%d moves were made", r.moves)
	}
	r.save(busyID, 1, 1)
	if r.rest(); r.moves == 0 {
		t.Fatal("the same log with two replicas made no moves")
	}
	r.expectEntries(quietID, 200, 1)
}

func TestMovesAreSmallAndSkipWhatWentMeanwhile(t *testing.T) {
	for name, change := range map[string]func(*run) (left uint64){
		"nothing": func(*run) uint64 { return 12 },
		"replaced": func(r *run) uint64 {
			r.save(quietID, 2, 3000)
			return 2
		},
		"removed": func(r *run) uint64 {
			r.must(r.store.RemoveNodeData(quietID.ShardID, quietID.ReplicaID))
			return 0
		},
		"removed and made again": func(r *run) uint64 {
			r.must(r.store.RemoveNodeData(quietID.ShardID, quietID.ReplicaID))
			r.save(quietID, 1, 3000)
			return 1
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := pinnedRun(t, 12, 3000)
			if !r.store.planMove() {
				t.Fatal("no move is due")
			}
			left := change(r)
			r.must(r.store.write(false, func(records []record) []record {
				records, r.store.err = r.store.appendMoves(records)
				if size := payloadSize(records) - batchHeaderSize; int64(size) > tinySizes.maxMove || len(records) > int(left) {
					t.Fatalf("a move has %d entries and %d bytes", len(records), size)
				}
				return records
			}))
			r.rest()
			r.expectEntries(quietID, left, 3000)
			r.reopen()
			r.expectEntries(quietID, left, 3000)
		})
	}
}

func TestMovesOnAFullDiskNeitherWaitNorFail(t *testing.T) {
	for _, c := range []struct {
		count uint64
		size  int
		frees bool
	}{{1, 100, true}, {40, 3000, true}, {1, 20 * blockSize, false}} {
		r := pinnedRun(t, c.count, c.size)
		r.store.AwaitRoom = func(error) bool {
			t.Fatalf("%+v: a move waited for room", c)
			return false
		}
		r.store.SetThrifty(true)
		before := r.disk.size()
		r.disk.full = true
		if r.rest(); c.frees != (r.disk.size() < before) {
			t.Fatalf("%+v: the log went from %d to %d bytes", c, before, r.disk.size())
		}
		r.save(quietID, c.count+1, 0) // there is still room for others
		r.disk.full = false
		r.save(quietID, c.count+1, c.size)
		if r.rest(); r.store.planMove() || r.moves == 0 {
			t.Fatalf("%+v: moves are still due after %d", c, r.moves)
		}
		r.reopen()
		r.expectEntries(quietID, c.count+1, c.size)
	}
}

func TestUpkeepMovesEntriesWhileOthersWrite(t *testing.T) {
	dir := t.TempDir()
	r := &run{t: t}
	for round := range uint64(2) {
		var err error
		r.store, err = open(directory(dir), tinySizes)
		r.must(err)
		r.store.startUpkeep()
		for index := round*200 + 1; index <= round*200+200; index++ {
			if r.churn(index, 100); index%20 == 0 {
				r.save(quietID, index/20, 1000)
				r.expectEntries(quietID, index/20, 1000)
			}
		}
		held := func() int {
			r.store.mu.Lock()
			defer r.store.mu.Unlock()
			return len(r.store.used) - r.store.spareCount()
		}
		for deadline := time.Now().Add(30 * time.Second); held() > 10; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d segments are still held", held())
			}
		}
		r.must(r.store.Close())
	}
}
