// Package peers keeps each member informed of the others, outside Raft: who and
// where they are, what their clocks say, and how far they have applied the log.
package peers

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/signal"
)

// Config is what a [Set] needs of its node.
type Config struct {
	// Self returns what this member says of itself.
	Self func() membership.Candidate
	// Given are the addresses that it was started with.
	Given  map[uint64]string
	Client *rpc.Client
	// Heard is told what each other member says of itself, whoever asked.
	Heard func(membership.Candidate)
}

// Set is the other members. It is safe for concurrent use.
type Set struct {
	config  Config
	view    atomic.Pointer[view]
	updated signal.Signal
	inviter atomic.Pointer[call] // the last caller that belongs to a cluster

	mu sync.Mutex // serialises Update
}

type call struct {
	membership.Candidate

	at time.Time
}

// view is the members under one roster. It is read-only.
type view struct {
	clusterID string
	self      membership.Member
	voters    int
	peers     []*peer
}

// peer is replaced when its entry in the roster changes.
type peer struct {
	membership.Member

	storing   sync.Mutex
	polledAt  time.Time
	hurry     signal.Signal
	retired   atomic.Bool
	announced atomic.Pointer[string]
	report    atomic.Pointer[Report] // never nil
}

// NewSet returns the given members, or those of this member's roster if it has one.
func NewSet(config Config) *Set {
	s := &Set{config: config, updated: signal.New()}
	s.view.Store(&view{})
	s.Update()
	return s
}

// Update follows a change of this member's own roster.
func (s *Set) Update() {
	s.mu.Lock()
	defer s.mu.Unlock()
	self, old, next := s.config.Self(), s.view.Load(), &view{}
	roster := self.Roster
	if roster == nil {
		roster = membership.Unfounded(s.config.Given)
	} else {
		next.clusterID = self.Founding.ClusterID()
	}
	next.voters = roster.Voters()
	for _, m := range roster.Members {
		if m.ID == self.Member {
			next.self = m
		} else {
			next.peers = append(next.peers, old.follow(m))
		}
	}
	s.view.Store(next)
	for _, p := range old.peers {
		if !slices.Contains(next.peers, p) {
			p.retired.Store(true)
		}
	}
	s.updated.Notify()
}

// follow returns the peer for an entry, which keeps what is known of that member.
func (v *view) follow(m membership.Member) *peer {
	old := v.peer(m.ID)
	if old != nil && old.Member == m {
		return old
	}
	p := &peer{Member: m, hurry: signal.New()}
	if p.report.Store(&Report{}); old != nil {
		p.report.Store(old.report.Load())
		p.announced.Store(old.announced.Load())
	}
	return p
}

func (v *view) peer(id uint64) *peer {
	if i := slices.IndexFunc(v.peers, func(p *peer) bool { return p.ID == id }); i >= 0 {
		return v.peers[i]
	}
	return nil
}
