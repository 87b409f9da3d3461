package strain

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
)

const (
	messageSize = 256
	// patience is how long a run may take beyond its measured periods.
	patience = 5 * time.Minute
)

// crowd is clients that work until they are told to stop. The first to fail ends ctx.
type crowd struct {
	*target.Target

	ctx      context.Context
	fail     context.CancelCauseFunc
	workers  sync.WaitGroup
	stopping atomic.Bool
	// sent counts the messages of all, for checking that each replica applied exactly those.
	sent atomic.Uint64
}

// withCrowd runs a function on a cluster of its own, for d and the patience at most.
func withCrowd(ctx context.Context, s target.Service, d time.Duration, run func(*crowd) error) error {
	ctx, cancel := context.WithTimeout(ctx, d+patience)
	defer cancel()
	return target.With(ctx, s, func(t *target.Target) error {
		c := &crowd{Target: t}
		c.ctx, c.fail = context.WithCancelCause(ctx)
		defer c.workers.Wait()
		defer c.fail(nil)
		err := run(c)
		if err != nil && c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
		return err
	})
}

// repeat starts a worker that opens a session, visits with it and closes it, again and again.
func (c *crowd) repeat(visit func(*client.Client) error) {
	c.workers.Go(func() {
		for !c.stopping.Load() && c.ctx.Err() == nil {
			session, err := client.Dial(c.ctx, c.Addresses)
			if err == nil {
				err = visit(session)
				err = errors.Join(err, session.Close())
			}
			if err != nil {
				c.fail(err)
			}
		}
	})
}

// flood sends as fast as the session may, checking each reply, until the crowd stops.
func (c *crowd) flood(session *client.Client) error {
	return c.floodThrough(&target.Target{Client: session})
}

func (c *crowd) floodThrough(subject load.Subject) error {
	g, counted := load.NewGenerator(subject), uint64(0)
	return g.FloodUntil(c.ctx, messageSize, func() bool {
		c.sent.Add(g.Sent() - counted)
		counted = g.Sent()
		return c.stopping.Load()
	})
}

// finish stops the workers, and waits until every replica has applied what they sent.
func (c *crowd) finish() error {
	c.stopping.Store(true)
	c.workers.Wait()
	return c.AwaitReplicas(c.ctx, c.sent.Load())
}

// measure watches the members for d, after a tenth of that, and returns the messages a second.
// It counts what the leader applied, and not what waits in the senders' windows.
func (c *crowd) measure(d time.Duration) (rate float64, u usage, err error) {
	applied := func() (uint64, error) { return c.Applied(c.ctx, c.Client.Leader()) }
	if _, err := watch(c.ctx, c.Cluster, d/10); err != nil {
		return 0, nil, err
	}
	before, beforeErr := applied()
	started := time.Now()
	u, err = watch(c.ctx, c.Cluster, d)
	after, afterErr := applied()
	return float64(after-before) / time.Since(started).Seconds(), u, errors.Join(beforeErr, err, afterErr)
}
