package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
)

// replicaCount is what the leader last said of its group.
type replicaCount struct{ voters, live int }

// requestWidely is request, and then a wait for more replicas. That is a query of
// its own, so it holds up no other call's reply, and any later leader can answer it.
func (c *Client) requestWidely(ctx context.Context, kind wire.Kind, payload []byte, wait fb.QueriesT) ([]byte, error) {
	count, err := c.awaitReplicaCount(ctx)
	if err != nil {
		return nil, err
	}
	needed, err := wire.Needed(&wait, count.voters, count.live)
	if err != nil {
		return nil, fmt.Errorf("%w: %w: %w", ErrNotSent, ErrTooFewReplicas, err)
	}
	reply, err := c.request(ctx, kind, payload)
	if err != nil || wait.Wait == fb.WaitSome && needed == 1 {
		return reply, err
	}
	if _, err := c.ask(ctx, nil, queryTarget{wait: wait}); err != nil {
		return reply, committedError{causeOf(err)}
	}
	return reply, nil
}

func (c *Client) awaitReplicaCount(ctx context.Context) (replicaCount, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if err := c.awaitRoom(ctx, nil); err != nil || c.replicas.voters > 0 {
			return c.replicas, err
		}
		_ = c.awaitChange(ctx) // the next pass sees that ctx has ended
	}
}

type committedError struct{ cause error }

func (e committedError) Error() string {
	return fmt.Sprintf("%v on a majority, but not on all the replicas asked for: %v", ErrCommitted, e.cause)
}

func (e committedError) Unwrap() []error { return []error{ErrCommitted, ErrOutcomeUnknown, e.cause} }

// causeOf takes the outcome off an error that failed made.
func causeOf(err error) error {
	if failure, ok := errors.AsType[*failure](err); ok {
		return failure.cause
	}
	return err
}
