package peers

import (
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
)

// Candidates returns what the reachable members say of themselves, with the last
// member of a cluster that has called, under the id 0.
func (s *Set) Candidates() map[uint64]membership.Candidate {
	candidates := s.reachable()
	if inviter := s.inviter.Load(); inviter != nil && time.Since(inviter.at) < 2*pollInterval {
		candidates[0] = inviter.Candidate
	}
	return candidates
}

func (s *Set) reachable() map[uint64]membership.Candidate {
	candidates := map[uint64]membership.Candidate{}
	for _, p := range s.view.Load().peers {
		if report := p.report.Load(); report.Reachable && report.Incarnation != "" {
			candidates[p.ID] = report.Candidate
		}
	}
	return candidates
}

// All yields each member whose own replica has given a report, with the last one.
func (s *Set) All() iter.Seq2[membership.Member, *Report] {
	return func(yield func(membership.Member, *Report) bool) {
		v := s.view.Load()
		for _, p := range v.peers {
			if report := p.report.Load(); report.ClusterID == v.clusterID && report.Incarnation == p.Incarnation && p.Replica != 0 && !yield(p.Member, report) {
				return
			}
		}
	}
}

// Report returns the last of whoever answers for a member. It is empty if nobody has, and read-only.
func (s *Set) Report(id uint64) *Report {
	if p := s.view.Load().peer(id); p != nil {
		return p.report.Load()
	}
	return silence
}

var silence = &Report{}

// Address is where a member was last found, or else where it should be.
func (s *Set) Address(id uint64) string {
	v := s.view.Load()
	p := v.peer(id)
	if own := s.config.Given[id]; p == nil && id == v.self.ID && own != v.self.Former {
		return own
	} else if p == nil && id == v.self.ID {
		return v.self.Address
	} else if p == nil {
		return ""
	}
	if report := p.report.Load(); p.is(report) {
		return report.Via
	}
	return p.Address
}

// See is for [membership.Roster.Plan].
func (s *Set) See(m membership.Member) membership.Sight {
	if self := s.config.Self(); m.ID == self.Member {
		return membership.Sight{Address: self.Address, Incarnation: self.Incarnation}
	}
	report := s.Report(m.ID)
	if !report.Reachable || report.Member != m.ID {
		return membership.Sight{}
	}
	// A directory with a backup in it is meant for another cluster.
	return membership.Sight{
		Address: report.Via, Incarnation: report.Incarnation, Empty: report.Founding == nil && report.Restored == "",
		Stalled: !report.Running || report.Hung || report.Disk.Low,
	}
}

// ClusterID is this member's, or empty.
func (s *Set) ClusterID() string { return s.view.Load().clusterID }

// Voters is their number in the cluster, and whether this member is one.
func (s *Set) Voters() (count int, self bool) {
	v := s.view.Load()
	return v.voters, v.self.Voter
}

// majority reports whether most voters pass a test, given that this member does.
func (s *Set) majority(passes func(*Report) bool) bool {
	voters, self := s.Voters()
	passing := 0
	if self {
		passing++
	}
	for m, report := range s.All() {
		if m.Voter && passes(report) {
			passing++
		}
	}
	return passing > voters/2
}

// Confirm reports whether a majority has clocks within tolerance of now.
func (s *Set) Confirm(now time.Time, tolerance time.Duration) bool {
	return s.majority(func(report *Report) bool { return report.agrees(now, tolerance) })
}

// Contradict reports whether any member's clock is further than tolerance from now.
func (s *Set) Contradict(now time.Time, tolerance time.Duration) bool {
	for _, report := range s.All() {
		if !report.agrees(now, tolerance) {
			return true
		}
	}
	return false
}

// Problems names each member that is not where or what it should be.
func (s *Set) Problems() (problems []string) {
	v := s.view.Load()
	for _, p := range v.peers {
		switch report := p.report.Load(); {
		case p.mismatch() != "":
			problems = append(problems, p.mismatch())
		case p.is(report) && report.Via == p.Former:
			problems = append(problems, fmt.Sprintf("member %d has been moved to %s, and still runs at %s: restart it there, or move it back", p.ID, p.Address, p.Former))
		case !report.Reachable:
			problems = append(problems, fmt.Sprintf("member %d cannot be reached at %s", p.ID, p.Address))
		case report.Member != p.ID:
			problems = append(problems, fmt.Sprintf("member %d answers at %s, in place of member %d: check the member list", report.Member, p.Address, p.ID))
		case report.ClusterID != v.clusterID && report.ClusterID != "":
			problems = append(problems, fmt.Sprintf("member %d belongs to cluster %s, and this one to %s: check their directories", p.ID, report.ClusterID, v.clusterID))
		}
	}
	if self := s.config.Self(); self.Roster != nil {
		if len(self.Members) == 1 && len(v.peers) > 0 {
			problems = append(problems, "this member's list names only itself, so on an empty directory it could found a second cluster: list the others in --members at its next start")
		}
		if lost := self.Roster.LostMajority(s.reachable()); lost != "" {
			problems = append(problems, lost)
		}
	}
	return problems
}

// Mismatch says why some member cannot be talked to, though it answers, or is empty.
func (s *Set) Mismatch() string {
	for _, p := range s.view.Load().peers {
		if mismatch := p.mismatch(); mismatch != "" {
			return mismatch
		}
	}
	return ""
}

func (p *peer) mismatch() string {
	fault := p.report.Load().Fault
	_, plain := errors.AsType[tls.RecordHeaderError](fault)
	switch {
	case errors.Is(fault, access.ErrNotAMember):
		return fmt.Sprintf("member %d at %s: %v", p.ID, p.Address, access.ErrNotAMember)
	case plain:
		return fmt.Sprintf("member %d at %s does not speak TLS: give all members --tls, or none", p.ID, p.Address)
	case rpc.StatusOf(fault) == http.StatusBadRequest && strings.Contains(fault.Error(), "HTTPS"):
		return fmt.Sprintf("member %d at %s speaks TLS: give all members --tls, or none", p.ID, p.Address)
	default:
		return ""
	}
}
