package wal

import (
	"math"
	"testing"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

func TestLateCallsDoNotBringBackARemovedReplica(t *testing.T) {
	r := newRun(t, 1)
	group, id := quietID.ShardID, quietID.ReplicaID
	for commit := range uint64(2) { // the second is left unsaved
		r.must(r.store.SaveRaftState([]pb.Update{{ShardID: group, ReplicaID: id, Term: 1, Commit: commit}}, 1))
	}
	r.must(r.store.RemoveNodeData(group, id))
	r.must(r.store.RemoveEntriesTo(group, id, 1))
	r.must(r.store.SaveSnapshots([]pb.Update{{ShardID: group, ReplicaID: id, Snapshot: pb.Snapshot{Index: 1}}}))
	r.must(r.store.RemoveNodeData(group, id))
	held := len(r.store.index.replicas)
	r.must(r.store.Close())
	if r.reopen(); held > 0 || len(r.store.index.replicas) > 0 {
		t.Fatalf("the log holds %d replicas, and %d after reopening", held, len(r.store.index.replicas))
	}
}

func TestAThousandQuietReplicasCostLittleInCheckpointsAndPinNothing(t *testing.T) {
	const replicas, entries, entrySize = 1024, 400, 64 << 10

	r := newRun(t, 1)
	r.store.sizes = sizes{minSegment: 1 << 20, maxSegment: 1 << 20, maxMove: 1 << 20}
	idOf := func(i uint64) raftio.NodeInfo { return raftio.GetNodeInfo(i/2, math.MaxUint64-i%2<<63) }
	var updates []pb.Update
	for i := range uint64(replicas) {
		id := idOf(i)
		updates = append(updates, pb.Update{ShardID: id.ShardID, ReplicaID: id.ReplicaID, EntriesToSave: []pb.Entry{{Index: 1, Term: 1, Cmd: command(1, int(i))}}})
	}
	r.must(r.store.SaveRaftState(updates, 1))
	busy := raftio.GetNodeInfo(replicas, 1)
	for index := uint64(1); index <= entries; index++ {
		r.save(busy, index, entrySize)
		r.must(r.store.RemoveEntriesTo(busy.ShardID, busy.ReplicaID, index-1))
		r.rest()
	}
	checkpoints := int(r.store.active().number) * r.store.index.checkpointSize
	if checkpoints > entries*entrySize/4 || r.store.used[0].number < 3 {
		t.Fatalf("checkpoints took %d bytes, and the log starts at %s", checkpoints, r.store.used[0].name())
	}
	r.reopen()
	for i := range uint64(replicas) {
		r.expectEntries(idOf(i), 1, int(i))
	}
}
