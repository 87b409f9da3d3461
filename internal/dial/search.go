package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/conn"
)

const (
	// A frozen member accepts connections and never answers, so the next address
	// is tried after stagger, while the attempt goes on until attemptTimeout.
	stagger        = 150 * time.Millisecond
	attemptTimeout = 5 * time.Second

	// The pause between rounds is a twentieth of the search so far, within these bounds.
	minPause = 5 * time.Millisecond
	maxPause = 250 * time.Millisecond
)

// Search says what to look for.
type Search struct {
	Endpoint conn.Endpoint
	// Only, if set, is the one address to try.
	Only string
	// Impatient returns the first refusal that is not temporary.
	Impatient bool
	// Failed, if set, is told why members do not accept.
	Failed func(error)
}

// searcher tries each address once a round, going next to any leader that a member names.
type searcher struct {
	Search

	finder    *Finder
	answers   chan answer
	pending   map[string]bool
	foreign   map[string]bool // belong to another cluster
	untrusted map[string]bool // fail the TLS handshake

	queue, tried []string // of this round
	refused      bool     // in this round, which is more telling than any silence
	cause        error
}

type answer struct {
	address  string
	socket   net.Conn
	greeting conn.Greeting
	err      error
}

// Find tries members until one accepts, ctx ends or there is no hope.
// It returns the socket and its address.
func (f *Finder) Find(ctx context.Context, search Search) (net.Conn, string, error) {
	if f.options.Local != nil {
		socket, err := f.options.Local(search.Endpoint)
		return socket, "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := searcher{
		Search: search, finder: f, answers: make(chan answer), pending: map[string]bool{}, foreign: map[string]bool{}, untrusted: map[string]bool{},
		queue: f.candidates(search), cause: errors.New("no member answers"),
	}
	next := time.NewTimer(0)
	defer next.Stop()
	for started := time.Now(); ; {
		select {
		case <-next.C:
			if s.tryNext(ctx) {
				next.Reset(stagger)
			} else {
				s.queue, s.tried, s.refused = f.candidates(search), nil, false
				next.Reset(min(max(time.Since(started)/20, minPause), maxPause))
			}
		case a := <-s.answers:
			if a.err == nil {
				f.accepted(a.address, search.Endpoint, a.greeting)
				return a.socket, a.address, nil
			}
			if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
				continue // the attempt was cut short, which must not hide why earlier ones failed
			}
			if err := s.failed(a); err != nil {
				return nil, "", err
			}
			next.Reset(0)
		case <-ctx.Done():
			return nil, "", fmt.Errorf("%w; last: %v", Ended(ctx), s.cause) //nolint:errorlint // the cause is for people only
		}
	}
}

// tryNext starts an attempt, unless the round is over.
func (s *searcher) tryNext(ctx context.Context) bool {
	i := slices.IndexFunc(s.queue, func(address string) bool { return !s.pending[address] && !slices.Contains(s.tried, address) })
	if i < 0 {
		return false
	}
	a := answer{address: s.queue[i]}
	s.tried, s.pending[a.address] = append(s.tried, a.address), true
	request := s.finder.request(s.Endpoint)
	go func() {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		a.socket, a.greeting, a.err = conn.Dial(attempt, a.address, s.finder.options.TLS, request)
		if ctx.Err() == nil {
			select {
			case s.answers <- a:
				return
			case <-ctx.Done():
			}
		}
		if a.socket != nil {
			_ = a.socket.Close()
		}
	}()
	return true
}

// failed learns from a failed attempt, and returns an error if the search must end.
func (s *searcher) failed(a answer) error {
	delete(s.pending, a.address)
	refusal, refused := errors.AsType[*conn.Refusal](a.err)
	if refused || !s.refused {
		s.cause, s.refused = a.err, refused
		if s.Failed != nil {
			s.Failed(a.err)
		}
	}
	s.foreign[a.address] = refused && refusal.Status == conn.StatusOtherCluster
	switch {
	case !refused:
	case refusal.Temporary():
		s.follow(a.greeting)
	case refusal.Status == conn.StatusNoGroup && a.greeting.ClusterID != "":
		return catalog.Missing(s.finder.options.Group)
	case refusal.Status == conn.StatusBadTLS:
		if s.untrusted[a.address] = true; s.Impatient && !slices.ContainsFunc(s.queue, func(address string) bool { return !s.untrusted[address] }) {
			return a.err
		}
	case s.Impatient:
		return a.err
	case !slices.ContainsFunc(s.queue, func(address string) bool { return !s.foreign[address] }):
		return fmt.Errorf("%w: %w", errOtherCluster, a.err)
	}
	return nil
}

func (s *searcher) follow(greeting conn.Greeting) {
	if s.Only != "" {
		return
	}
	s.finder.pin(greeting)
	s.queue = append(s.queue, greeting.Members...)
	if greeting.Leader != "" {
		s.queue = slices.Insert(s.queue, 0, greeting.Leader)
	}
}

// Ended is the error for a wait that ctx ended. It reads as the cause, but wraps
// only ctx.Err: a cause can be any error, such as another call's ErrNotSent.
func Ended(ctx context.Context) error { return endedError{ctx.Err(), context.Cause(ctx).Error()} }

type endedError struct {
	err  error
	text string
}

func (e endedError) Error() string { return e.text }
func (e endedError) Unwrap() error { return e.err }
