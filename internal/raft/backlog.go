package raft

import (
	"sync"
	"time"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

const (
	// maxBacklog is how much may be committed here and not yet applied. Dragonboat
	// holds all of that in memory, and will not stand for election until it is applied.
	maxBacklog = 8 << 20
	// maxArrived is how much may have been handed to dragonboat since it last saved.
	maxArrived = 2 << 20
	// minEntryCost makes the limit bound the number of small entries too.
	minEntryCost = 64 << 10
)

// backlog measures how far a replica's service is behind its log. The transport
// takes no entries while that is too far, so a slow follower falls behind on the
// leader's disk and not in its own memory, and a slow majority slows the senders.
//
// Only committed entries count. They drain with no further message, so waiting
// for them cannot deadlock.
type backlog struct {
	mu        sync.Mutex
	entries   []entryCost // saved and not applied, in order
	committed int         // how many of entries are
	size      int         // of those
	arrived   int
	drained   chan struct{}
}

type entryCost struct {
	index uint64
	cost  int
}

// saving runs at each step in which the group has anything to save or to send.
func (b *backlog) saving(u *pb.Update) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arrived = 0
	b.dropUpTo(u.Snapshot.Index)
	b.add(u)
	b.wakeIfRoom()
}

func (b *backlog) add(u *pb.Update) {
	for _, e := range u.EntriesToSave {
		for len(b.entries) > b.committed && b.entries[len(b.entries)-1].index >= e.Index {
			b.entries = b.entries[:len(b.entries)-1] // replaced by a new leader
		}
		// The state machine is not told of Raft's own entries, so they must not count.
		if e.Type == pb.EncodedEntry {
			b.entries = append(b.entries, entryCost{e.Index, max(len(e.Cmd), minEntryCost)})
		}
	}
	for ; b.committed < len(b.entries) && b.entries[b.committed].index <= u.Commit; b.committed++ {
		b.size += b.entries[b.committed].cost
	}
}

func (b *backlog) applied(index uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dropUpTo(index)
	b.wakeIfRoom()
}

func (b *backlog) dropUpTo(index uint64) {
	for ; len(b.entries) > 0 && b.entries[0].index <= index; b.entries = b.entries[1:] {
		if b.committed > 0 {
			b.committed--
			b.size -= b.entries[0].cost
		}
	}
}

func (b *backlog) full() bool { return b.size > maxBacklog || b.arrived > maxArrived }

func (b *backlog) wakeIfRoom() {
	if b.drained != nil && !b.full() {
		close(b.drained)
		b.drained = nil
	}
}

// awaitRoom reports whether the backlog came within its limit in time, and if so
// counts the bytes that are arriving.
func (b *backlog) awaitRoom(arriving int, timeout time.Duration) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.full() {
		if b.drained == nil {
			b.drained = make(chan struct{})
		}
		drained := b.drained
		b.mu.Unlock()
		select {
		case <-drained:
		case <-time.After(timeout):
		}
		if b.mu.Lock(); drained == b.drained {
			return false
		}
	}
	b.arrived += arriving
	return true
}
