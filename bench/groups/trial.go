package groups

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
)

const (
	messageSize = 32
	// creators is how many groups are being created at once.
	creators = 16

	callsPerSecond report.Unit = "calls/s"
)

// trial is the runs of one part, and the cluster that is in use.
type trial struct {
	report.Recorder
	*target.Target

	plan Plan
	// names are the cluster's groups, without the default one.
	names []string
}

// with runs a function on a fresh cluster.
func (t *trial) with(ctx context.Context, s target.Service, run func() error) error {
	return target.With(ctx, s, func(started *target.Target) error {
		t.Target, t.names = started, nil
		return run()
	})
}

func (t *trial) period() load.Period {
	return load.Period{WarmUp: t.plan.Duration / 4, Measured: t.plan.Duration}
}

// rest is how long a cluster is left alone, to settle or to be watched.
func (t *trial) rest() time.Duration { return 3 * t.plan.Duration }

// create returns once the cluster has recorded count groups, which it places itself.
func (t *trial) create(ctx context.Context, count int) error {
	creating, ctx := errgroup.WithContext(ctx)
	creating.SetLimit(creators)
	for i := range count {
		name := fmt.Sprint("group-", i)
		t.names = append(t.names, name)
		creating.Go(func() error { return t.Client.Admin().CreateGroup(ctx, name, "", client.Placement{}) })
	}
	return creating.Wait()
}

// withGroups runs a function on a fresh cluster, with a session open to each of count groups.
func (t *trial) withGroups(ctx context.Context, s target.Service, count int, run func([]*target.Target) error) error {
	return t.with(ctx, s, func() error {
		if err := t.create(ctx, count); err != nil {
			return err
		}
		groups := make([]*target.Target, count)
		if err := t.inEach(ctx, func(_ context.Context, i int, group *target.Target) error {
			groups[i] = group
			return nil
		}); err != nil {
			return err
		}
		return run(groups)
	})
}

// inEach does something in all groups at once, and opens the sessions that it lacks.
func (t *trial) inEach(ctx context.Context, do func(ctx context.Context, i int, group *target.Target) error) error {
	return load.InParallel(ctx, len(t.names), func(ctx context.Context, i int) error {
		group, err := t.In(ctx, t.names[i])
		if err != nil {
			return err
		}
		if err := do(ctx, i, group); err != nil {
			return fmt.Errorf("%s: %w", t.names[i], err)
		}
		return nil
	})
}

// callEach makes one call to every group.
func (t *trial) callEach(ctx context.Context) error {
	return t.inEach(ctx, func(ctx context.Context, i int, group *target.Target) error {
		return echo(ctx, group, []byte(t.names[i]))
	})
}

// crash ends the client, kills every member and starts them again. It returns when that began.
func (t *trial) crash() (restarted time.Time, err error) {
	if err := t.Client.Close(); err != nil {
		return restarted, err
	}
	t.Kill(t.IDs()...)
	restarted = time.Now()
	return restarted, t.Start(t.IDs()...)
}

// redial replaces the client that crash ended, and makes one call to every group.
func (t *trial) redial(ctx context.Context) error {
	fresh, err := client.Dial(ctx, t.Addresses)
	if err != nil {
		return err
	}
	t.Client = fresh
	return t.callEach(ctx)
}

func echo(ctx context.Context, group *target.Target, msg []byte, options ...client.CallOption) error {
	reply, err := group.Client.Call(ctx, msg, options...)
	if err == nil && !bytes.Equal(reply, msg) {
		return errors.New("a reply differs from its message")
	}
	return err
}
