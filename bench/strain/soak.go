package strain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
)

const (
	// The service of package wide that publishes each message, and its topic.
	publisherRole  = "publisher"
	publisherTopic = "all"

	visitors = 8
	// slowness is how long a slow reader takes over each reply or event.
	slowness = 10 * time.Millisecond
	// slowReads of events make one slow visit, in which a stream at full load lags past its limit.
	slowReads = 200
)

type soak struct {
	*crowd

	visits, events, lagged atomic.Uint64
}

// Soak holds a cluster at full load for d, among short sessions and slow readers.
// It fails unless the members' memory, goroutines, descriptors and disk stay flat.
func Soak(ctx context.Context, d time.Duration, out io.Writer) error {
	return withCrowd(ctx, target.Service{Role: publisherRole}, d+d/10, func(c *crowd) error {
		s := &soak{crowd: c}
		c.repeat(c.flood)
		for range visitors {
			c.repeat(s.visit)
		}
		c.repeat(s.readEventsSlowly)
		c.repeat(s.readRepliesSlowly)
		rate, u, err := c.measure(d)
		if err != nil {
			return err
		}
		if err := c.finish(); err != nil {
			return err
		}
		fmt.Fprintf(out, "%.0f messages a second for %v; %d short sessions; %d events read slowly; %d streams ended for lagging\n",
			rate, d, s.visits.Load(), s.events.Load(), s.lagged.Load())
		return u.checkFlat(out)
	})
}

func (s *soak) visit(session *client.Client) error {
	const calls = 3
	s.visits.Add(1)
	s.sent.Add(calls)
	if err := load.NewGenerator(&target.Target{Client: session}).Burst(s.ctx, messageSize, calls); err != nil {
		return err
	}
	_, err := session.Query(s.ctx, nil)
	return err
}

// readEventsSlowly falls behind, and then reads on to learn whether the cluster gave up on it.
func (s *soak) readEventsSlowly(session *client.Client) error {
	_, stream, err := session.Watch(s.ctx, publisherTopic, nil)
	for read := 0; err == nil && !s.stopping.Load(); read++ {
		// The load may stop at any moment, and then no event comes.
		ctx, cancel := context.WithTimeout(s.ctx, time.Second)
		_, err = stream.Next(ctx)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			err = s.ctx.Err()
		} else if err == nil && read < slowReads {
			s.events.Add(1)
			err = rig.Sleep(s.ctx, slowness)
		}
	}
	if errors.Is(err, client.ErrLagged) {
		s.lagged.Add(1)
		return nil
	}
	return err
}

// readRepliesSlowly asks for more than its client and its outbox hold, so that the session is held up.
func (s *soak) readRepliesSlowly(session *client.Client) error {
	const size, count = 256 << 10, 200
	var failure error
	payloads := load.NewPayloads(size)
	pipeline := session.Pipeline(func(_ []byte, err error) {
		if time.Sleep(slowness); err != nil {
			failure = err
		}
	})
	for sent := 0; sent < count && !s.stopping.Load(); sent++ {
		if err := pipeline.Send(s.ctx, payloads.Next()); err != nil {
			return err
		}
		s.sent.Add(1)
	}
	if err := pipeline.Flush(s.ctx); err != nil {
		return err
	}
	return failure
}
