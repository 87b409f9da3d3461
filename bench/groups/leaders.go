package groups

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
)

const groupCount report.Unit = "groups"

// leaders times the elections of many groups: at their creation, after all members
// are killed, and after one is. Every group gets a call each time, and must keep them all.
func (t *trial) leaders(ctx context.Context) error {
	steps := []func(context.Context) error{t.creation, t.coldStart, t.failover}
	return t.with(ctx, target.EchoService, func() error {
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return t.inEach(ctx, func(ctx context.Context, _ int, group *target.Target) error {
			answer, err := group.Client.Query(ctx, nil)
			if err == nil && binary.LittleEndian.Uint64(answer) != uint64(len(steps)) {
				return fmt.Errorf("it counts %d calls of %d", binary.LittleEndian.Uint64(answer), len(steps))
			}
			return err
		})
	})
}

func (t *trial) creation(ctx context.Context) error {
	began := time.Now()
	if err := t.create(ctx, t.plan.Groups); err != nil {
		return err
	}
	t.RecordMillis("create/recorded", time.Since(began))
	_, err := t.timeElections(ctx, "create", began, t.IDs(), t.callEach)
	return err
}

func (t *trial) coldStart(ctx context.Context) error {
	began, err := t.crash()
	if err != nil {
		return err
	}
	first, err := t.timeElections(ctx, "cold-start", began, t.IDs(), t.redial)
	if err != nil {
		return err
	}
	t.recordSpread("cold-start/at-first", first)
	if err := rig.Sleep(ctx, t.rest()); err != nil {
		return err
	}
	later, err := t.awaitLeaders(ctx, t.IDs())
	t.recordSpread(fmt.Sprintf("cold-start/%v-later", t.rest()), later)
	return err
}

func (t *trial) recordSpread(name string, s spread) {
	t.Record(name+"/most-led", float64(slices.Max(s[1:])), groupCount)
	t.Record(name+"/fewest-led", float64(slices.Min(s[1:])), groupCount)
}

// failover kills the member that leads the most groups.
func (t *trial) failover(ctx context.Context) error {
	s, err := t.awaitLeaders(ctx, t.IDs())
	if err != nil {
		return err
	}
	victim := slices.Index(s[:], slices.Max(s[:]))
	t.Record("failover/lost", float64(s[victim]), groupCount)
	began := time.Now()
	t.Kill(victim)
	_, err = t.timeElections(ctx, "failover", began, slices.Delete(t.IDs(), victim-1, victim), t.callEach)
	return err
}

// timeElections records two times from began: until the members that are up say that
// every group has a leader, and until call, which runs meanwhile, has its answers.
func (t *trial) timeElections(ctx context.Context, name string, began time.Time, up []int, call func(context.Context) error) (s spread, err error) {
	var led, answered time.Duration
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		s, err = t.awaitLeaders(ctx, up)
		led = time.Since(began)
		return err
	})
	both.Go(func() error {
		err := call(ctx)
		answered = time.Since(began)
		return err
	})
	if err := both.Wait(); err != nil {
		return s, fmt.Errorf("%s: %w", name, err)
	}
	t.RecordMillis(name+"/leaders", led)
	t.RecordMillis(name+"/calls", answered)
	return s, nil
}
