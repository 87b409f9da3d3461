package raft

import (
	"sync"
	"time"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

// Follower is what a leader has heard from another replica.
type Follower struct {
	// Synced is the index up to which it has the log of the leader of Term on its disk.
	Term, Synced uint64
	Heard        time.Time
}

// followers reads their answers on the way to dragonboat, which does not show
// their progress. A follower answers only after it has saved.
type followers struct {
	mu      sync.Mutex
	byID    map[uint64]Follower
	changed chan struct{} // nil if nobody waits
}

func (f *followers) answered(m *pb.Message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	known := f.byID[m.From]
	if m.Term < known.Term {
		return
	}
	if m.Term > known.Term {
		known = Follower{Term: m.Term}
	}
	if known.Heard = time.Now(); m.Type == pb.ReplicateResp && !m.Reject {
		known.Synced = max(known.Synced, m.LogIndex)
	}
	if f.byID == nil {
		f.byID = map[uint64]Follower{}
	}
	if f.byID[m.From] = known; f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// Follower is zero for a replica that has never answered this one.
func (g *Group) Follower(replicaID uint64) Follower {
	g.followers.mu.Lock()
	defer g.followers.mu.Unlock()
	return g.followers.byID[replicaID]
}

// NextAnswer returns a channel that is closed when any follower next answers.
func (g *Group) NextAnswer() <-chan struct{} {
	g.followers.mu.Lock()
	defer g.followers.mu.Unlock()
	if g.followers.changed == nil {
		g.followers.changed = make(chan struct{})
	}
	return g.followers.changed
}
