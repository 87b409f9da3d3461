package peers

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/membership"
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

// Glance asks every member now about one group, so its cost does not grow with their number.
// It returns what [Set.Report] would then give. The answers are partial, so the set does not keep them.
func (s *Set) Glance(ctx context.Context, self membership.Candidate, groupID uint64) func(id uint64) *Report {
	others := s.view.Load().peers
	reports := make([]*Report, len(others))
	var polls sync.WaitGroup
	for i, p := range others {
		polls.Go(func() { reports[i] = s.find(ctx, p, Question{self, groupID}) })
	}
	polls.Wait()
	return func(id uint64) *Report {
		if i := slices.IndexFunc(others, func(p *peer) bool { return p.ID == id }); i >= 0 {
			return reports[i]
		}
		return silence
	}
}

// refresh polls once, and reports whether the member is there and running.
func (s *Set) refresh(ctx context.Context, p *peer) bool {
	started, report := time.Now(), s.find(ctx, p, Question{Candidate: s.config.Self()})
	p.store(report, started)
	if report.Reachable {
		s.config.Heard(report.Candidate)
	}
	return report.Reachable && report.Running
}

// find believes an address other than the roster's only if that one fails, and the
// very directory that the roster lists answers at the other.
func (s *Set) find(ctx context.Context, p *peer, q Question) *Report {
	report := s.ask(ctx, p.Address, q)
	for _, other := range []*string{p.announced.Load(), new(s.config.Given[p.ID])} {
		if !p.is(report) && other != nil && *other != "" && *other != p.Address {
			if elsewhere := s.ask(ctx, *other, q); p.is(elsewhere) {
				report = elsewhere
			}
		}
	}
	return report
}

func (p *peer) is(report *Report) bool {
	return report.Reachable && report.Incarnation == p.Incarnation
}

func (s *Set) ask(ctx context.Context, address string, q Question) *Report {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	asked := time.Now()
	status, err := Exchange.Call(ctx, s.config.Client, address, q)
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
