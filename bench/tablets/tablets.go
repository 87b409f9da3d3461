// Package tablets measures the puts and gets of examples/tablets, and etcd's beside them.
package tablets

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

const (
	// Baseline is the system that ratios are to.
	Baseline = "etcd"

	maxValueSize = 64 << 10
	// patience is how long a cluster may live, beyond its measured periods.
	patience = 3 * time.Minute
)

// Plan is what to measure.
type Plan struct {
	// Callers has a workload for each of its numbers, and Tablets a system.
	Callers, Tablets         []int
	Keys, KeySize, ValueSize int
	Runs                     int
	Duration                 time.Duration
	Etcd                     Etcd
	Progress                 io.Writer
}

func (p Plan) check() error {
	digits := len(strconv.Itoa(p.Keys - 1))
	switch {
	case p.Keys < 1:
		return fmt.Errorf("--keys is %d: choose at least 1", p.Keys)
	case !allWithin(p.Callers, p.Keys):
		return fmt.Errorf("--callers is %v: choose from 1 to the number of keys, %d", p.Callers, p.Keys)
	case !allWithin(p.Tablets, min(p.Keys, schema.MaxTablets)):
		return fmt.Errorf("--tablets is %v: choose from 1 to %d", p.Tablets, min(p.Keys, schema.MaxTablets))
	case p.KeySize < digits || p.KeySize > schema.MaxKeySize:
		return fmt.Errorf("--key-size is %d: for %d keys, choose from %d to %d", p.KeySize, p.Keys, digits, schema.MaxKeySize)
	case p.ValueSize < 1 || p.ValueSize > maxValueSize:
		return fmt.Errorf("--value-size is %d: choose from 1 to %d", p.ValueSize, maxValueSize)
	}
	return nil
}

func allWithin(counts []int, most int) bool {
	return len(counts) > 0 && slices.Min(counts) >= 1 && slices.Max(counts) <= most
}

// system is a store that can be measured.
type system struct {
	name string
	// with runs a trial on a fresh cluster.
	with func(context.Context, *trial) error
}

func (p Plan) systems(ctx context.Context) (systems []system) {
	for _, count := range p.Tablets {
		systems = append(systems, system{fmt.Sprint("tablets-", count), func(ctx context.Context, t *trial) error { return t.onTablets(ctx, count) }})
	}
	if p.Etcd.Program == "" {
		return systems
	}
	version, err := p.Etcd.version(ctx)
	if err != nil {
		fmt.Fprintf(p.Progress, "skipping etcd: %v\n", err)
		return systems
	}
	fmt.Fprintln(p.Progress, version)
	return append(systems, system{Baseline, func(ctx context.Context, t *trial) error { return t.onEtcd(ctx) }})
}

// Run returns the medians. Systems take turns, in an order that rotates. A run that fails
// gives no figures and does not stop the others, so there may be both results and an error.
func Run(ctx context.Context, plan Plan) (results report.Results, err error) {
	if err := plan.check(); err != nil {
		return nil, err
	}
	systems, failures := plan.systems(ctx), report.Failures{Progress: plan.Progress}
	for turn := 0; turn < plan.Runs*len(systems) && ctx.Err() == nil; turn++ {
		s := systems[(turn+turn/len(systems))%len(systems)]
		if figures, err := plan.runOnce(ctx, s); err == nil {
			results = append(results, figures...)
		} else if ctx.Err() == nil {
			failures.Add(s.name, err)
		}
	}
	return results.Medians(), cmp.Or(ctx.Err(), failures.Err())
}

func (p Plan) runOnce(ctx context.Context, s system) (report.Results, error) {
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(3*len(p.Callers))*p.Duration)
	defer cancel()
	t := newTrial(p, s.name)
	err := s.with(ctx, t)
	return t.Results, err
}
