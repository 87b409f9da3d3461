package raft

import (
	"testing"
	"time"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

func TestDragonboatsBufferSizesAreReached(t *testing.T) {
	if !sizesLinked {
		t.Fatal("dragonboat no longer has the variables that buffer_sizes.go sets")
	}
}

func halfBacklogs(first, count uint64) []pb.Entry {
	entries := make([]pb.Entry, count)
	for i := range entries {
		entries[i] = pb.Entry{Index: first + uint64(i), Type: pb.EncodedEntry, Cmd: make([]byte, maxBacklog/2)}
	}
	return entries
}

func TestOnlyWhatCanDrainByItselfHoldsTheTransportBack(t *testing.T) {
	var b backlog
	expect := func(room bool, when string) {
		t.Helper()
		if b.awaitRoom(0, time.Millisecond) != room {
			t.Fatalf("%s, room is not %v", when, room)
		}
	}
	b.saving(&pb.Update{EntriesToSave: halfBacklogs(1, 6)})
	expect(true, "with nothing committed")
	b.saving(&pb.Update{EntriesToSave: halfBacklogs(2, 3), Commit: 4})
	expect(false, "with four committed")
	b.applied(2)
	expect(true, "with two of them applied")
	b.saving(&pb.Update{EntriesToSave: halfBacklogs(5, 3), Commit: 7})
	expect(false, "with three more")
	b.saving(&pb.Update{Snapshot: pb.Snapshot{Index: 9}})
	expect(true, "after a snapshot")
	b.arrived = maxArrived + 1
	expect(false, "with much not yet saved")
	b.saving(&pb.Update{})
	expect(true, "after the next step")
}
