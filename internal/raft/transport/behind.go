package transport

import (
	"sync"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

// behind hurries a follower's catching up. With no new entries to send,
// dragonboat's leader sends old ones only in answer to a heartbeat's response,
// one read of the log each time. So a follower that knows of more adds such a
// response to its acknowledgement. That confirms no read, and says only what
// the acknowledgement does: that the follower is alive in this term.
type behind struct {
	groups sync.Map // the ids of those whose last entries ended before the commit index
}

func (b *behind) note(received []pb.Message) {
	for i := range received {
		if m := &received[i]; m.Type == pb.Replicate && len(m.Entries) > 0 && m.LogIndex+uint64(len(m.Entries)) < m.Commit {
			b.groups.Store(m.ShardID, nil)
		}
	}
}

func (b *behind) askForMore(sent []pb.Message) []pb.Message {
	for _, m := range sent {
		if m.Type != pb.ReplicateResp || m.Reject {
			continue
		}
		if _, isBehind := b.groups.LoadAndDelete(m.ShardID); isBehind {
			sent = append(sent, pb.Message{Type: pb.HeartbeatResp, ShardID: m.ShardID, From: m.From, To: m.To, Term: m.Term})
		}
	}
	return sent
}
