package cut

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/catalog"
)

const (
	// pauseLease is the longest that a cut pauses a group, whatever becomes of its coordinator.
	pauseLease = time.Second
	// holdLease is how long a member keeps its groups for a coordinator that is silent.
	holdLease = 10 * time.Second
	// catchUpTimeout bounds the wait for a read index.
	catchUpTimeout = 2 * time.Second
	// maxCuts is how many backups can use one member at once.
	maxCuts = 8
)

var errLapsed = errors.New("the member no longer holds its groups for this backup")

// Step is what a coordinator asks of a member.
type Step string

// The package's comment explains the first three. The others extend the lease, and end it.
const (
	Hold    Step = "hold"
	Pause   Step = "pause"
	Confirm Step = "confirm"
	Renew   Step = "renew"
	Release Step = "release"
)

// Request is one step of a cut.
type Request struct {
	Cut  string `json:"cut"`
	Step Step   `json:"step"`
	// Groups are those to hold.
	Groups []catalog.Outline `json:"groups,omitempty"`
}

// Answer is that to a [Request].
type Answer struct {
	// Catalog is the log's at the cut, if this step confirmed the default group.
	Catalog string `json:"catalog,omitempty"`
}

// CopyRequest asks for a confirmed group's part of the backup.
type CopyRequest struct {
	Cut   string `json:"cut"`
	Group uint64 `json:"group"`
}

// Member is what a [Holder] needs of its node.
type Member struct {
	// Life ends when the node stops.
	Life context.Context
	// Find fails unless a replica of the group runs here.
	Find func(group uint64) (Group, error)
}

// Holder is a member's side of the cuts in progress. Its zero value is ready, and safe for concurrent use.
type Holder struct {
	mu     sync.Mutex
	shares map[string]*share
}

// share is a member's groups in one cut.
type share struct {
	ctx   context.Context
	end   context.CancelFunc
	lease *time.Timer

	mu     sync.Mutex // held during a step or a copy, so that nothing is let go while it is read
	groups map[uint64]*held
}

// Do takes a step.
func (h *Holder) Do(ctx context.Context, member Member, request Request) (answer Answer, err error) {
	if request.Step == Hold {
		return answer, h.hold(ctx, member, request)
	}
	s := h.share(request.Cut)
	switch {
	case s == nil && (request.Step == Renew || request.Step == Release):
	case s == nil:
		err = errLapsed
	case request.Step == Renew:
		s.lease.Reset(holdLease)
	case request.Step == Release:
		s.end()
	case request.Step == Pause:
		err = s.each(ctx, func(_ context.Context, g *held) error { return g.pause(s.ctx) })
	case request.Step == Confirm:
		err = s.each(ctx, func(ctx context.Context, g *held) error { return g.confirm(ctx, &answer) })
	default:
		err = fmt.Errorf("%.40q is not a step of a backup", request.Step)
	}
	return answer, err
}

func (h *Holder) share(id string) *share {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.shares[id]
}

func (h *Holder) hold(ctx context.Context, member Member, request Request) error {
	s := &share{groups: map[uint64]*held{}}
	for _, group := range request.Groups {
		g, err := member.Find(group.ID)
		if err != nil {
			return group.Named(err)
		}
		s.groups[group.ID] = &held{Group: g, release: func() {}}
	}
	if err := h.begin(member.Life, request.Cut, s); err != nil {
		return err
	}
	err := s.each(ctx, func(ctx context.Context, g *held) error { return g.hold(ctx) })
	if err != nil || ctx.Err() != nil { // an asker that has gone may have sent its release too early
		s.end()
	}
	return err
}

func (h *Holder) begin(life context.Context, id string, s *share) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.shares) >= maxCuts || h.shares[id] != nil {
		return fmt.Errorf("the member takes part in %d backups already", len(h.shares))
	}
	if h.shares == nil {
		h.shares = map[string]*share{}
	}
	h.shares[id] = s
	s.ctx, s.end = context.WithCancel(life)
	s.lease = time.AfterFunc(holdLease, s.end)
	context.AfterFunc(s.ctx, func() {
		s.release()
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.shares, id)
	})
	return nil
}

func (s *share) release() {
	s.lease.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.groups {
		g.release()
	}
}

// each takes a step with all groups at once.
func (s *share) each(ctx context.Context, step func(context.Context, *held) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return errLapsed
	}
	steps, ctx := errgroup.WithContext(ctx)
	for _, g := range s.groups {
		steps.Go(func() error { return g.Outline.Named(step(ctx, g)) })
	}
	return steps.Wait()
}

// Copy writes a group's part of the backup.
func (h *Holder) Copy(request CopyRequest, out io.Writer) error {
	s := h.share(request.Cut)
	if s == nil {
		return errLapsed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.groups[request.Group]; g != nil && g.last != 0 && s.ctx.Err() == nil {
		return g.copy(out)
	}
	return errLapsed
}
