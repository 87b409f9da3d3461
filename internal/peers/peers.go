// Package peers keeps each member informed of the others, outside Raft: who they
// are, what their clocks say, and how far they have applied the log.
package peers

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/membership"
)

// StatusPath is where a member serves its [Status], as JSON.
const StatusPath = "/lockstep/status"

const (
	pollInterval = time.Second
	// retryInterval is for a member that is not there or not ready.
	retryInterval = 50 * time.Millisecond
	// pollTimeout also bounds the error of a clock reading, to half of it.
	pollTimeout   = time.Second
	maxStatusSize = 1 << 20
)

// Status is what a member says of itself.
type Status struct {
	membership.Candidate

	ClusterID string    `json:"clusterId,omitempty"`
	Clock     time.Time `json:"clock"`
	// Term and Leader are as its Raft replica sees them. Leader is a member id, or 0.
	Term   uint64 `json:"term"`
	Leader uint64 `json:"leader"`
	// Applied is the index of the last log entry that it has applied.
	Applied uint64   `json:"applied"`
	Alarms  []string `json:"alarms,omitempty"`
}

// Report is the last status that a member gave.
type Report struct {
	Status

	// Reachable says whether it answered the latest poll.
	Reachable bool
	readAt    time.Time // on the monotonic clock
}

// agrees compares now with an estimate of the member's clock, which holds whatever
// has happened to ours since.
func (r *Report) agrees(now time.Time, tolerance time.Duration) bool {
	return r.Clock.Add(time.Since(r.readAt)).Sub(now).Abs() <= tolerance
}

// Set is the other members.
type Set struct {
	peers []*peer
}

type peer struct {
	member  uint64
	address string
	report  atomic.Pointer[Report] // nil until it has answered
}

// NewSet returns a set of the given members, apart from self.
func NewSet(self uint64, addresses map[uint64]string) *Set {
	s := &Set{}
	for _, member := range slices.Sorted(maps.Keys(addresses)) {
		if member != self {
			s.peers = append(s.peers, &peer{member: member, address: addresses[member]})
		}
	}
	return s
}

// Poll keeps the reports fresh until ctx ends.
func (s *Set) Poll(ctx context.Context) {
	client := &http.Client{
		Transport:     &http.Transport{}, // with no proxy from the environment
		Timeout:       pollTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer client.CloseIdleConnections()
	var polls sync.WaitGroup
	for _, p := range s.peers {
		polls.Go(func() {
			for {
				select {
				case <-time.After(p.refresh(ctx, client)):
				case <-ctx.Done():
					return
				}
			}
		})
	}
	polls.Wait()
}

// refresh polls once, and returns how long to wait for the next poll.
func (p *peer) refresh(ctx context.Context, client *http.Client) time.Duration {
	asked := time.Now()
	status, err := Fetch(ctx, client, p.address)
	if roundTrip := time.Since(asked); err == nil && roundTrip < pollTimeout {
		p.report.Store(&Report{Status: status, Reachable: true, readAt: asked.Add(roundTrip / 2)})
		if status.ClusterID != "" {
			return pollInterval
		}
	} else if last := p.report.Load(); last != nil {
		p.report.Store(&Report{Status: last.Status, readAt: last.readAt})
	}
	return retryInterval
}

// Fetch asks the member at address for its status.
func Fetch(ctx context.Context, client *http.Client, address string) (Status, error) {
	target := url.URL{Scheme: "http", Host: address, Path: StatusPath}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return Status{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return Status{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxStatusSize))
	if err != nil {
		return Status{}, err
	}
	var status Status
	err = json.Unmarshal(body, &status)
	return status, err
}

// Candidates returns what the reachable members say of themselves.
func (s *Set) Candidates() map[uint64]membership.Candidate {
	candidates := map[uint64]membership.Candidate{}
	for _, p := range s.peers {
		if report := p.report.Load(); report != nil && report.Reachable && report.Incarnation != "" {
			candidates[p.member] = report.Candidate
		}
	}
	return candidates
}

// Of yields the last report of each member that has given one in this cluster.
func (s *Set) Of(clusterID string) iter.Seq[*Report] {
	return func(yield func(*Report) bool) {
		for _, p := range s.peers {
			if report := p.report.Load(); report != nil && report.ClusterID == clusterID && report.Member == p.member && !yield(report) {
				return
			}
		}
	}
}

// Confirm reports whether a majority of the members, this one included, have
// clocks within tolerance of now.
func (s *Set) Confirm(clusterID string, now time.Time, tolerance time.Duration) bool {
	agreeing := 1
	for report := range s.Of(clusterID) {
		if report.agrees(now, tolerance) {
			agreeing++
		}
	}
	return agreeing > (len(s.peers)+1)/2
}

// Contradict reports whether any member's clock is further than tolerance from now.
func (s *Set) Contradict(clusterID string, now time.Time, tolerance time.Duration) bool {
	for report := range s.Of(clusterID) {
		if !report.agrees(now, tolerance) {
			return true
		}
	}
	return false
}

// Problems names each member that is not where it should be.
func (s *Set) Problems(clusterID string) (problems []string) {
	for _, p := range s.peers {
		switch report := p.report.Load(); {
		case report == nil || !report.Reachable:
			problems = append(problems, fmt.Sprintf("member %d cannot be reached at %s", p.member, p.address))
		case report.Member != p.member:
			problems = append(problems, fmt.Sprintf("member %d answers at %s, in place of member %d: check the member list", report.Member, p.address, p.member))
		case report.ClusterID != clusterID && report.ClusterID != "":
			problems = append(problems, fmt.Sprintf("member %d belongs to cluster %s, and this one to %s: check their directories", p.member, report.ClusterID, clusterID))
		}
	}
	return problems
}

// LeastApplied is the index that every other member is known to have applied.
func (s *Set) LeastApplied(clusterID string) uint64 {
	least, unknown := uint64(math.MaxUint64), len(s.peers)
	for report := range s.Of(clusterID) {
		least = min(least, report.Applied)
		unknown--
	}
	if unknown > 0 {
		return 0
	}
	return least
}
