// Package probe runs the registry's HTTP checks, in a leader task. It counts results
// itself, and only a change of health enters the log.
package probe

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/registry/schema"
)

// Task returns the leader task, which has at most concurrency probes in progress.
func Task(networks Networks, concurrency int) cluster.LeaderTask {
	getter := newGetter(networks, concurrency)
	return func(ctx context.Context, c *client.Client) error {
		ctx, stop := context.WithCancelCause(ctx)
		p := &prober{client: c, getter: getter, fail: stop, checks: map[schema.Slot]check{}}
		stop(p.follow(ctx))
		p.running.Wait()
		return context.Cause(ctx)
	}
}

type prober struct {
	client  *client.Client
	getter  *getter
	fail    context.CancelCauseFunc
	checks  map[schema.Slot]check
	running sync.WaitGroup
}

type check struct {
	generation uint64
	stop       context.CancelFunc
}

// follow watches first and lists afterwards. Each order is a slot's whole state, so
// obeying some that the list already reflects still ends at the present.
func (p *prober) follow(ctx context.Context) error {
	_, orders, err := p.client.Watch(ctx, schema.TopicProbes, nil)
	if err == nil {
		err = p.adopt(ctx)
	}
	for err == nil {
		var event []byte
		if event, err = orders.Next(ctx); err != nil {
			break
		}
		var order schema.ProbeOrder
		if err = json.Unmarshal(event, &order); err == nil {
			p.obey(ctx, order)
		}
	}
	return err
}

// adopt starts the checks that were registered before this task began.
func (p *prober) adopt(ctx context.Context) error {
	for after := schema.Slot(""); ; {
		answer, err := p.client.Query(ctx, schema.Encode(schema.Query{ProbesAfter: &after}))
		if err != nil {
			return err
		}
		var entries []*schema.Entry
		if err := json.Unmarshal(answer, &entries); err != nil || len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			after = entry.Slot()
			p.obey(ctx, schema.ProbeOrder{Slot: after, Entry: entry})
		}
	}
}

func (p *prober) obey(ctx context.Context, order schema.ProbeOrder) {
	if old, found := p.checks[order.Slot]; found {
		if order.Entry != nil && order.Entry.Generation == old.generation {
			return
		}
		old.stop()
		delete(p.checks, order.Slot)
	}
	if order.Entry != nil {
		ctx, stop := context.WithCancel(ctx)
		p.checks[order.Slot] = check{order.Entry.Generation, stop}
		p.running.Go(func() {
			if err := p.repeat(ctx, order.Entry); ctx.Err() == nil {
				p.fail(err)
			}
		})
	}
}

// repeat probes one instance until ctx ends or a verdict cannot be given.
func (p *prober) repeat(ctx context.Context, entry *schema.Entry) error {
	interval, first := entry.Check.Interval.Duration(), time.Duration(0)
	if entry.Health == schema.Passing { // so that a new leader does not probe all at once
		first = rand.N(interval)
	}
	next := time.NewTimer(first)
	defer next.Stop()
	for health, passes, failures := entry.Health, 0, 0; ; {
		select {
		case <-next.C:
			next.Reset(interval)
		case <-ctx.Done():
			return ctx.Err()
		}
		verdict := schema.Verdict{Slot: entry.Slot(), Generation: entry.Generation}
		if err := p.getter.get(ctx, entry.Registration); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			passes, failures, verdict.Reason = 0, failures+1, err.Error()
		} else if passes++; health != schema.Starting { // or one that flaps could be starting for ever
			failures = 0
		}
		switch {
		case health != schema.Passing && passes >= entry.Check.Passes:
			health, verdict.Pass = schema.Passing, true
		case health != schema.Failing && failures >= entry.Check.Failures:
			health = schema.Failing
		default:
			continue
		}
		if _, err := p.client.Call(ctx, schema.Encode(schema.Command{Verdict: &verdict})); err != nil {
			return err
		}
	}
}
