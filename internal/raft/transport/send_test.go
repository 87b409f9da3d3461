package transport

import (
	"fmt"
	"testing"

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
