package groups

import (
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
)

const (
	syncsPerSecond report.Unit = "syncs/s"
	callsPerSync   report.Unit = "calls a sync"
)

// busy keeps more and more groups busy, and counts the syncs that they share.
func (t *trial) busy(ctx context.Context) error {
	for _, count := range []int{1, 8, 64} {
		if err := t.withGroups(ctx, target.EchoService, count, func(groups []*target.Target) error {
			return t.keepBusy(ctx, groups)
		}); err != nil {
			return err
		}
	}
	return nil
}

// keepBusy first has one call in flight in each group, so that any sync which serves
// two calls is shared between groups. Then it floods them all.
func (t *trial) keepBusy(ctx context.Context, groups []*target.Target) error {
	senders := make([]*load.Generator, len(groups))
	for i, group := range groups {
		senders[i] = load.NewGenerator(group)
	}
	calls, callSyncs, err := t.drive(ctx, senders, func(g *load.Generator, done func() bool) (err error) {
		for err == nil && !done() {
			err = g.Burst(ctx, messageSize, 1)
		}
		return err
	})
	if err != nil {
		return err
	}
	flood, floodSyncs, err := t.drive(ctx, senders, func(g *load.Generator, done func() bool) error {
		return g.FloodUntil(ctx, messageSize, done)
	})
	if err != nil {
		return err
	}
	name := fmt.Sprintf("busy-%d/", len(groups))
	t.Record(name+"calls", calls, callsPerSecond)
	t.Record(name+"calls/syncs", callSyncs, syncsPerSecond)
	t.Record(name+"calls/shared", calls/max(callSyncs, 1), callsPerSync)
	t.Record(name+"flood", flood, report.MessagesPerSecond)
	t.Record(name+"flood/syncs", floodSyncs, syncsPerSecond)
	return t.inEach(ctx, func(ctx context.Context, _ int, group *target.Target) error { return group.RequireWholeLog(ctx) })
}

// drive runs every group's sender, to warm up and again for the record. It returns messages
// and a member's syncs, a second. The clock stops when all replicas have applied everything.
func (t *trial) drive(ctx context.Context, senders []*load.Generator, send func(g *load.Generator, done func() bool) error) (messages, syncs float64, err error) {
	for _, d := range []time.Duration{t.period().WarmUp, t.period().Measured} {
		syncsBefore, err := t.syncs(ctx)
		if err != nil {
			return 0, 0, err
		}
		sentBefore, began, done := sent(senders), time.Now(), load.After(d)
		if err := t.inEach(ctx, func(ctx context.Context, i int, group *target.Target) error {
			if err := send(senders[i], done); err != nil {
				return err
			}
			return group.AwaitReplicas(ctx, senders[i].Sent())
		}); err != nil {
			return 0, 0, err
		}
		seconds := time.Since(began).Seconds()
		syncsAfter, err := t.syncs(ctx)
		if err != nil {
			return 0, 0, err
		}
		messages, syncs = float64(sent(senders)-sentBefore)/seconds, (syncsAfter-syncsBefore)/seconds
	}
	return messages, syncs, nil
}

func sent(senders []*load.Generator) (total uint64) {
	for _, g := range senders {
		total += g.Sent()
	}
	return total
}

// syncs is how many durable writes of entries a member has made, as the mean of them all.
func (t *trial) syncs(ctx context.Context) (mean float64, err error) {
	counts, err := t.Metric(ctx, "lockstep_sync_seconds_count")
	for _, count := range counts {
		mean += count / rig.Members
	}
	return mean, err
}
