package gateway

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/route"
)

// idleTimeout is how long a session is kept after its last use.
const idleTimeout = 30 * time.Second

// purpose is what a session is wanted for.
type purpose int

const (
	forRequest purpose = iota
	forSocket
)

// pool shares sessions between the requests of a principal, so that they share batches
// too. A principal has one, and more only when its sockets would run out of streams.
type pool struct {
	life              context.Context
	dial              func(ctx context.Context, principal string) (*client.Client, error)
	maxSessions       int
	socketsPerSession int

	mu          sync.Mutex
	byPrincipal map[string][]*session
	count       int
	closed      bool
	running     sync.WaitGroup
}

type session struct {
	principal string
	retire    context.CancelFunc
	dialled   chan struct{} // closed once client or err is set
	client    *client.Client
	err       error

	// Guarded by the pool's mu.
	users    [2]int // by purpose
	lastUsed time.Time
}

func (s *session) idle() bool { return s.users == [2]int{} }

// ended reports whether the session will serve nobody else.
func (s *session) ended() bool {
	select {
	case <-s.dialled:
		return s.err != nil || s.client.Err() != nil
	default:
		return false
	}
}

func newPool(life context.Context, dial func(context.Context, string) (*client.Client, error), maxSessions, socketsPerSession int) *pool {
	return &pool{life: life, dial: dial, maxSessions: maxSessions, socketsPerSession: socketsPerSession, byPrincipal: map[string][]*session{}}
}

// with calls use with the caller's Client set. ctx covers the wait for that.
func (p *pool) with(ctx context.Context, from route.Caller, wanted purpose, use func(route.Caller) error) error {
	s, err := p.acquire(from.Principal, wanted)
	if err != nil {
		return err
	}
	defer p.release(s, wanted)
	select {
	case <-s.dialled:
	case <-ctx.Done():
		return fmt.Errorf("%w: no leader was found in time; one needs a majority of the members", client.ErrNotSent)
	}
	if s.err != nil {
		return fmt.Errorf("%w: %w", client.ErrNotSent, s.err)
	}
	from.Client = s.client
	return use(from)
}

func (p *pool) acquire(principal string, wanted purpose) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errStopping
	}
	for _, s := range p.byPrincipal[principal] {
		if !s.ended() && (wanted == forRequest || s.users[forSocket] < p.socketsPerSession) {
			s.users[wanted]++
			return s, nil
		}
	}
	if p.count >= p.maxSessions && !p.evict() {
		return nil, busy(p.maxSessions, "sessions in use for HTTP callers")
	}
	ctx, retire := context.WithCancel(p.life)
	s := &session{principal: principal, retire: retire, dialled: make(chan struct{})}
	s.users[wanted]++
	p.byPrincipal[principal] = append(p.byPrincipal[principal], s)
	p.count++
	p.running.Go(func() { p.run(ctx, s) })
	return s, nil
}

func (p *pool) release(s *session, wanted purpose) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users[wanted]--
	s.lastUsed = time.Now()
}

// evict removes the session that is ended or has been idle longest, if there is one. p.mu is held.
func (p *pool) evict() bool {
	var oldest *session
	for _, sessions := range p.byPrincipal {
		for _, s := range sessions {
			if s.ended() || s.idle() && (oldest == nil || s.lastUsed.Before(oldest.lastUsed)) {
				oldest = s
			}
		}
	}
	if oldest != nil {
		p.remove(oldest)
	}
	return oldest != nil
}

// remove takes a session out, if it is still in, and has it closed. p.mu is held.
func (p *pool) remove(s *session) {
	s.retire()
	sessions := p.byPrincipal[s.principal]
	if i := slices.Index(sessions, s); i >= 0 {
		p.count--
		if p.byPrincipal[s.principal] = slices.Delete(sessions, i, i+1); len(sessions) == 1 {
			delete(p.byPrincipal, s.principal)
		}
	}
}

// run is a session's whole life.
func (p *pool) run(ctx context.Context, s *session) {
	s.client, s.err = p.dial(ctx, s.principal)
	close(s.dialled)
	if s.err == nil {
		defer func() { _ = s.client.Close() }() // if that fails it expires
	}
	for wait := p.review(s); wait > 0; wait = p.review(s) {
		select {
		case <-time.After(wait):
		case <-s.client.Done():
		case <-ctx.Done():
			return
		}
	}
}

// review removes a session that is of no more use, or else says when to look again.
func (p *pool) review(s *session) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	wait := idleTimeout
	if s.idle() {
		wait -= time.Since(s.lastUsed)
	}
	if wait <= 0 || s.ended() {
		p.remove(s)
		return 0
	}
	return wait
}

// close ends every session. The channel is closed when they have ended.
func (p *pool) close() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, sessions := range p.byPrincipal {
		for _, s := range sessions {
			s.retire()
		}
	}
	return whenDone(&p.running)
}

func whenDone(group *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}
