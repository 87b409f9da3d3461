// Package compare runs the same workloads on Lockstep and its peers.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/aeron"
	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
)

// Plan says what to run, and for how long.
type Plan struct {
	Systems   []System
	Workloads []Workload
	Effort

	AeronVersion string
	// PeerWindow, unless 0, replaces each peer's limit on messages in flight.
	PeerWindow int
	// ProfileDir, unless empty, gets Lockstep's CPU profiles.
	ProfileDir string
	// Progress gets a line for each measurement.
	Progress io.Writer
}

// Effort is how much time a comparison takes.
type Effort struct {
	Runs   int
	Period load.Period
	// JavaWarmUp is added to the warm-up of each of a JVM's workloads, for its compiler.
	JavaWarmUp time.Duration
}

// The two efforts of the command.
var (
	Full  = Effort{Runs: 5, Period: load.Period{WarmUp: 2 * time.Second, Measured: 5 * time.Second}, JavaWarmUp: 6 * time.Second}
	Quick = Effort{Runs: 3, Period: load.Period{WarmUp: 500 * time.Millisecond, Measured: time.Second}, JavaWarmUp: 2500 * time.Millisecond}
)

// patience is how long a trial may take beyond its workloads' periods.
const patience = time.Minute

type run struct {
	Plan

	aeron    *aeron.Programs
	results  report.Results
	failures report.Failures
}

// Run returns the medians. A trial that fails does not stop the others, so there
// may be both results and an error.
func Run(ctx context.Context, plan Plan) (report.Results, error) {
	r := &run{Plan: plan, failures: report.Failures{Progress: plan.Progress}}
	r.buildAeron(ctx)
	if r.aeron != nil {
		defer r.aeron.Close()
	}
	if len(r.Systems) == 0 {
		return nil, cmp.Or(ctx.Err(), errors.New("no system is left to run"))
	}
	for round := range r.Runs {
		for _, stage := range stages {
			if stage[0] == rest && round > 0 {
				continue // an idle cluster hardly varies
			}
			// Systems take turns, and each round has another first, so drift hits all alike.
			for i := range r.Systems {
				r.runStage(ctx, r.Systems[(i+round)%len(r.Systems)], stage, round)
			}
		}
	}
	return r.medians(), cmp.Or(ctx.Err(), r.failures.Err())
}

// buildAeron drops the Java systems from the plan if they cannot be built.
func (r *run) buildAeron(ctx context.Context) {
	needsJava := func(s System) bool { return s.java }
	if !slices.ContainsFunc(r.Systems, needsJava) {
		return
	}
	var err error
	switch r.aeron, err = aeron.Build(ctx, r.AeronVersion); {
	case err == nil:
		fmt.Fprintln(r.Progress, "Aeron is version", r.AeronVersion)
		return
	case errors.Is(err, aeron.ErrNoToolchain):
		fmt.Fprintln(r.Progress, "skipping Aeron:", err)
	case ctx.Err() == nil:
		r.failures.Add("building Aeron "+r.AeronVersion, err)
	}
	r.Systems = slices.DeleteFunc(slices.Clone(r.Systems), needsJava)
}

func (r *run) runStage(ctx context.Context, system System, stage []goal, round int) {
	together := len(stage)
	if system.tunesApart {
		together = 1
	}
	for goals := range slices.Chunk(stage, together) {
		if err := r.runTrial(ctx, system, goals, round); err != nil && ctx.Err() == nil {
			r.failures.Add(system.name, err)
		}
	}
}

// runTrial runs the workloads that have one of the goals, on a fresh cluster.
func (r *run) runTrial(ctx context.Context, system System, goals []goal, round int) error {
	workloads := slices.DeleteFunc(slices.Clone(r.Workloads), func(w Workload) bool { return !slices.Contains(goals, w.goal) })
	if len(workloads) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(len(workloads))*(r.JavaWarmUp+r.Period.WarmUp+r.Period.Measured))
	defer cancel()
	c, err := system.start(ctx, r, goals[0])
	if err != nil {
		return err
	}
	defer c.Close()

	t := &trial{cluster: c}
	for _, w := range workloads {
		if t.period = r.Period; system.java {
			t.period.WarmUp += r.JavaWarmUp
		}
		if c.profileAs != nil {
			c.profileAs(w.name)
		}
		f, err := w.measure(ctx, t)
		if err != nil {
			return c.Explain(fmt.Errorf("%s: %w", w, err))
		}
		r.results = append(r.results, report.Result{Workload: w.name, System: system.name, Value: f.value, Unit: w.unit})
		fmt.Fprintf(r.Progress, "run %d/%d  %-11s  %-16s  %6s %s  %s\n", round+1, r.Runs, w, system, report.Number(f.value), w.unit, f.remark)
	}
	return nil
}

// medians are in the order of the plan.
func (r *run) medians() report.Results {
	rank := func(result report.Result) int {
		workload := slices.IndexFunc(r.Workloads, func(w Workload) bool { return w.name == result.Workload })
		return workload*len(r.Systems) + slices.IndexFunc(r.Systems, func(s System) bool { return s.name == result.System })
	}
	slices.SortFunc(r.results, func(a, b report.Result) int { return rank(a) - rank(b) })
	return r.results.Medians()
}
