package transport

import (
	"fmt"
	"testing"
	"time"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

func TestACommitNoticeIsReplacedByAnEntryOrLeavesWithAHeartbeat(t *testing.T) {
	var s messageSender
	notice := func(group, commit uint64) pb.Message {
		return pb.Message{Type: pb.Replicate, ShardID: group, Commit: commit}
	}
	entry := notice(1, 3)
	entry.Entries = []pb.Entry{{Index: 4}}
	var sent [][]uint64
	for _, batch := range [][]pb.Message{{notice(1, 1)}, {notice(1, 2)}, {entry}, {notice(1, 4), notice(2, 5)}, {{Type: pb.Heartbeat, Commit: 9}}} {
		var commits []uint64
		for _, m := range s.withoutNotices(batch) {
			commits = append(commits, m.Commit)
		}
		sent = append(sent, commits)
	}
	if got := fmt.Sprint(sent); got != "[[] [] [3] [] [9 4 5]]" {
		t.Fatal(got)
	}
}

func TestAStalledFollowerDropsEntriesButHearsHeartbeatsAndOtherGroups(t *testing.T) {
	room, heard := false, ""
	r := receiver{shedding: map[uint64]bool{}, Transport: &Transport{
		hooks: Hooks{AwaitRoom: func(group uint64, _ int, _ time.Duration) bool { return room || group == 2 }},
		onMessages: func(batch pb.MessageBatch) {
			for _, m := range batch.Requests {
				heard += m.Type.String() + " "
			}
		},
	}}
	batch := pb.MessageBatch{Requests: []pb.Message{{Type: pb.Replicate, Entries: []pb.Entry{{Index: 1}}, Commit: 9}, {Type: pb.Heartbeat}, {Type: pb.Replicate, ShardID: 2}}}
	for _, room = range []bool{false, true} {
		if err := r.receiveMessages(pb.MustMarshal(&batch)); err != nil {
			t.Fatal(err)
		}
	}
	if heard != "Heartbeat Replicate Replicate Heartbeat Replicate " {
		t.Fatal(heard)
	}

	acknowledgement := []pb.Message{{Type: pb.ReplicateResp}}
	if first, second := r.behind.askForMore(acknowledgement), r.behind.askForMore(acknowledgement); len(first) != 2 || len(second) != 1 {
		t.Fatalf("being behind, it sent %v and then %v", first, second)
	}
}
