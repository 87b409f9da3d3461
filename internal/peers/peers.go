// Package peers keeps each member informed of the others, outside Raft: who and
// where they are, what their clocks say, and how far they have applied the log.
package peers

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/signal"
)

const (
	pollInterval = time.Second
	// retryInterval is for a member that is not there or not ready.
	retryInterval = 50 * time.Millisecond
	// MaxRetryInterval is how soon a member that comes back is called.
	MaxRetryInterval = 200 * time.Millisecond
	// pollTimeout also bounds the error of a clock reading, to half of it.
	pollTimeout = time.Second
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

// Poll keeps the reports fresh until ctx ends.
func (s *Set) Poll(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	for polled := []*peer(nil); ; {
		current := s.view.Load().peers
		for _, p := range current {
			if !slices.Contains(polled, p) {
				polls.Go(func() { s.keepFresh(ctx, p) })
			}
		}
		polled = current
		select {
		case <-s.updated:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Set) keepFresh(ctx context.Context, p *peer) {
	for failures := 0; !p.retired.Load(); {
		wait := pollInterval
		if failures++; s.refresh(ctx, p) {
			failures = 0
		} else {
			wait = min(retryInterval*time.Duration(1+failures/20), MaxRetryInterval)
		}
		select {
		case <-time.After(wait):
		case <-p.hurry:
		case <-ctx.Done():
			return
		}
	}
}

// Hurry polls every member soon.
func (s *Set) Hurry() {
	for _, p := range s.view.Load().peers {
		p.hurry.Notify()
	}
}

// Refresh polls every member now.
func (s *Set) Refresh(ctx context.Context) {
	var polls sync.WaitGroup
	for _, p := range s.view.Load().peers {
		polls.Go(func() { s.refresh(context.WithoutCancel(ctx), p) }) // a caller who leaves must not make it look down
	}
	polls.Wait()
}

// refresh polls once, and reports whether the member is there and in a cluster.
// It believes an address other than the roster's only if that one fails, and the
// very directory that the roster lists answers at the other.
func (s *Set) refresh(ctx context.Context, p *peer) bool {
	started, report := time.Now(), s.ask(ctx, p.Address)
	for _, other := range []*string{p.announced.Load(), new(s.config.Given[p.ID])} {
		if !p.is(report) && other != nil && *other != "" && *other != p.Address {
			if elsewhere := s.ask(ctx, *other); p.is(elsewhere) {
				report = elsewhere
			}
		}
	}
	p.store(report, started)
	if report.Reachable {
		s.config.Heard(report.Candidate)
	}
	return report.Reachable && report.ClusterID != ""
}

func (p *peer) is(report *Report) bool {
	return report.Reachable && report.Incarnation == p.Incarnation
}

func (s *Set) ask(ctx context.Context, address string) *Report {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	asked := time.Now()
	status, err := Exchange.Call(ctx, s.config.Client, address, s.config.Self())
	roundTrip := time.Since(asked)
	return &Report{Status: status, Reachable: err == nil && roundTrip < pollTimeout, Via: address, Fault: err, readAt: asked.Add(roundTrip / 2)}
}

// store keeps the last status of a member that has stopped answering.
func (p *peer) store(report *Report, started time.Time) {
	p.storing.Lock()
	defer p.storing.Unlock()
	last := p.report.Load()
	if !report.Reachable {
		report = &Report{Status: last.Status, Via: last.Via, Fault: report.Fault, readAt: last.readAt}
	}
	if started.After(p.polledAt) { // polls may overlap
		p.polledAt = started
		p.report.Store(report)
	}
}

// Called takes in what another member said of itself when it asked for our status.
func (s *Set) Called(caller membership.Candidate) {
	if caller.Founding != nil && caller.Roster != nil {
		s.inviter.Store(&call{caller, time.Now()})
	}
	if p := s.view.Load().peer(caller.Member); p != nil {
		if caller.Incarnation == p.Incarnation {
			p.announced.Store(&caller.Address)
		}
		if last := p.report.Load(); !last.Reachable || last.Incarnation != caller.Incarnation || caller.Disputing && !last.Disputing {
			p.hurry.Notify()
		}
	}
	s.config.Heard(caller)
}
