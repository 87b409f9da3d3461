package cut

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/catalog"
)

const renewInterval = holdLease / 5

// site is a member that has groups of a cut, as the coordinator sees it.
type site struct {
	cut     *Cut
	member  uint64
	groups  []catalog.Outline // in the backup's order
	release context.CancelFunc
}

func (c *Cut) newSite(member uint64) *site {
	ctx, release := context.WithCancel(c.ctx)
	s := &site{cut: c, member: member, release: release}
	go s.keep(ctx)
	return s
}

func (s *site) ask(ctx context.Context, step Step) (Answer, error) {
	request := Request{Cut: s.cut.id, Step: step}
	if step == Hold {
		request.Groups = s.groups
	}
	answer, err := s.cut.cluster.Ask(ctx, s.member, request)
	if step == Hold && errors.Is(err, ErrUnreachable) {
		err = fmt.Errorf("the leader of the group %s, member %d, %w", s.groups[0].Name, s.member, err)
	}
	return answer, err
}

// keep renews the member's lease until ctx ends, and then gives it up. It fails
// the cut if the member stops answering, since a frozen one would never end its copy.
func (s *site) keep(ctx context.Context) {
	tell := func(ctx context.Context, step Step) error {
		ctx, cancel := context.WithTimeout(ctx, holdLease/2)
		defer cancel()
		_, err := s.ask(ctx, step)
		return err
	}
	for {
		select {
		case <-time.After(renewInterval):
			if err := tell(ctx, Renew); err != nil && ctx.Err() == nil {
				s.cut.fail(fmt.Errorf("member %d does not answer: %w", s.member, err))
			}
		case <-ctx.Done():
			_ = tell(context.WithoutCancel(ctx), Release) // or else its lease runs out
			return
		}
	}
}
