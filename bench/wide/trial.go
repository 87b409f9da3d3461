package wide

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
)

const (
	messageSize = 32
	// patience is how long a trial may take beyond its measured period.
	patience = 90 * time.Second
)

// trial is one workload at one size.
type trial struct {
	*target.Target

	plan     Plan
	name     string
	results  report.Results
	sessions []*client.Client
}

func (t *trial) run(ctx context.Context, w Workload, size int) error {
	ctx, cancel := context.WithTimeout(ctx, patience+2*t.plan.Duration)
	defer cancel()
	return target.With(ctx, w.service, func(started *target.Target) error {
		defer t.closeSessions()
		t.Target, started.Profile = started, target.Profile{Dir: t.plan.ProfileDir, Name: t.name}
		if err := w.measure(ctx, t, size); err != nil || runtime.GOOS != "linux" {
			return err
		}
		peak, err := t.PeakMiB()
		t.record("memory", peak, report.MiB)
		return err
	})
}

func (t *trial) record(figure string, value float64, unit report.Unit) {
	name := t.name + "/" + figure
	t.results = append(t.results, report.Result{Workload: name, System: "lockstep", Value: value, Unit: unit})
	fmt.Fprintf(t.plan.Progress, "%-30s %6s %s\n", name, report.Number(value), unit)
}

func (t *trial) recordTime(figure string, d time.Duration) {
	t.record(figure, float64(d)/float64(time.Millisecond), report.Milliseconds)
}

func (t *trial) period() load.Period {
	return load.Period{WarmUp: t.plan.Duration / 4, Measured: t.plan.Duration}
}

// timed is [target.Target.Measure], and returns how long run took.
func (t *trial) timed(run func() error) (took time.Duration, err error) {
	err = t.Measure(func() error {
		started := time.Now()
		defer func() { took = time.Since(started) }()
		return run()
	})
	return took, err
}

// rate calls run to warm up, and again for the record. run returns how many
// operations it completed.
func (t *trial) rate(unit report.Unit, run func(time.Duration) (uint64, error)) error {
	count, err := run(t.period().WarmUp)
	if err != nil {
		return err
	}
	took, err := t.timed(func() (err error) {
		count, err = run(t.period().Measured)
		return err
	})
	if err == nil {
		t.record("rate", float64(count)/took.Seconds(), unit)
	}
	return err
}

// openSessions dials count more clients, all at once.
func (t *trial) openSessions(ctx context.Context, count int) error {
	t.sessions = make([]*client.Client, count)
	return load.InParallel(ctx, count, func(ctx context.Context, i int) (err error) {
		t.sessions[i], err = client.Dial(ctx, t.Addresses)
		return err
	})
}

func (t *trial) closeSessions() {
	var closing sync.WaitGroup
	for _, session := range t.sessions {
		if session != nil {
			closing.Go(func() { _ = session.Close() })
		}
	}
	closing.Wait()
}
