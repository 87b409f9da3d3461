package raft

import (
	"sync"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

// groups passes what dragonboat tells a host on to the group that it concerns.
type groups struct {
	mu   sync.RWMutex
	byID map[uint64]*Group
}

func (s *groups) add(g *Group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = map[uint64]*Group{}
	}
	s.byID[g.id] = g
}

func (s *groups) remove(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byID, id)
}

// get returns nil for a group that does not run here.
func (s *groups) get(id uint64) *Group {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byID[id]
}

// LeaderUpdated only signals, since Raft waits for it.
func (s *groups) LeaderUpdated(info raftio.LeaderInfo) {
	if g := s.get(info.ShardID); g != nil {
		g.leaderChanged.Notify()
	}
}

func (s *groups) answered(m *pb.Message) {
	if g := s.get(m.ShardID); g != nil {
		g.followers.answered(m)
	}
}

func (s *groups) sending(m *pb.Message) (urgent bool) {
	g := s.get(m.ShardID)
	if g != nil && g.lastToLeave.Load() == m.To {
		m.Commit = 0
	}
	return g != nil && g.ownRemoval.Load() != 0
}

// runs reports whether a replica has begun to start here, and has not been stopped.
func (s *groups) runs(groupID, replicaID uint64) bool {
	g := s.get(groupID)
	return g != nil && g.Stored.replicaID == replicaID && !g.stopped.Load()
}

// erased reports whether path is among the snapshots of a replica that no longer runs.
func (s *groups) erased(path string) bool {
	groupID, replicaID := ownerOf(path)
	return groupID != 0 && !s.runs(groupID, replicaID)
}

func (s *groups) abortSnapshot(path string, cause error) {
	id, _ := ownerOf(path)
	if g := s.get(id); g != nil {
		g.saving.abort(cause)
	}
}
