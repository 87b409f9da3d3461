package wide

import (
	"bytes"
	"context"
	"fmt"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/service"
)

const topicName = "all"

var publisherService = target.Service{Role: "publisher", New: func() service.ClusteredService { return &publisher{} }}

// publisher publishes each message.
type publisher struct{ target.Echo }

func (p *publisher) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	c.Publish(topicName, msg)
	return p.Echo.OnSessionMessage(c, s, msg)
}

// topic publishes a burst to subscribers that each have a session, and counts
// deliveries until the last one has checked its last event.
func topic(ctx context.Context, t *trial, subscribers int) error {
	const events = 10_000
	if err := t.openSessions(ctx, subscribers); err != nil {
		return err
	}
	streams := make([]*client.Stream, subscribers)
	err := load.InParallel(ctx, subscribers, func(_ context.Context, i int) (err error) {
		_, streams[i], err = t.sessions[i].Watch(ctx, topicName, nil)
		return err
	})
	if err != nil {
		return err
	}
	payloads := load.NewPayloads(messageSize)
	took, err := t.timed(func() error {
		return load.InParallel(ctx, subscribers+1, func(ctx context.Context, i int) error {
			if i == subscribers {
				return load.NewGenerator(t).BurstOf(ctx, payloads, events)
			}
			return expectEvents(ctx, streams[i], payloads, events)
		})
	})
	if err != nil {
		return err
	}
	t.record("rate", float64(events*subscribers)/took.Seconds(), report.EventsPerSecond)
	return t.AwaitReplicas(ctx, events)
}

func expectEvents(ctx context.Context, stream *client.Stream, want load.Payloads, count int) error {
	for i := range count {
		event, err := stream.Next(ctx)
		if err != nil {
			return err
		}
		if !bytes.Equal(event, want.Next()) {
			return fmt.Errorf("event %d is wrong", i)
		}
	}
	return nil
}
