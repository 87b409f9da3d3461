// Package faultrun runs a real cluster under a seeded storm of faults, heals it,
// and has package check judge what the clients saw.
//
// A seed fixes the cluster's settings, the faults, their order and their lengths.
// It does not fix how processes are scheduled, so a failure may need several runs
// of its seed to show again. That is why a failed run keeps all its files.
package faultrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/check"
)

const startTimeout = 30 * time.Second

// Options apply to every run.
type Options struct {
	// Dir gets a directory for each run, which is removed if the run passes.
	Dir string
	// Storm is how long faults go on.
	Storm time.Duration
	// Only, if it has any, limits the faults to those with these names.
	Only []string
	// Tablets runs the tablet store in place of the ledger.
	Tablets bool
}

// Result is how a run went.
type Result struct {
	Seed uint64
	// Violations are the checkers' findings. Err is a failure of the runner itself.
	Violations []check.Violation
	Err        error
	// Kept is the directory with the history, the logs and the data of a run that failed.
	Kept string
	// Struck counts the faults that took effect, by name.
	Struck   map[string]int
	Answered int
	Reshapes Reshapes
	Recovery time.Duration
	// Lag is the share of the run for which the runner waited for a processor. It excuses nothing.
	Lag float64
}

// Failure is nil if the run passed.
func (r Result) Failure() error {
	err := r.Err
	for _, violation := range r.Violations {
		err = errors.Join(err, violation)
	}
	if err != nil {
		return fmt.Errorf("seed %d failed, and its history is in %s (the runner waited for a processor for %.0f%% of the run):\n%w", r.Seed, r.Kept, 100*r.Lag, err)
	}
	return nil
}

// Run makes one run. The program must have called [member.Main].
func Run(ctx context.Context, seed uint64, options Options) (result Result) {
	result.Seed = seed
	plan, err := newPlan(seed, options)
	if err == nil {
		result.Kept, err = os.MkdirTemp(options.Dir, fmt.Sprintf("seed-%d-", seed))
	}
	if result.Err = err; err != nil {
		return result
	}
	history := &check.History{Began: time.Now()}
	w, lag := newWorld(plan.settings, result.Kept), measureLag()
	result.Err = errors.Join(w.play(ctx, plan, history), w.close(history), ctx.Err())
	result.Lag = lag()
	result.Struck, result.Recovery = w.diary.counts(), max(history.Ended-history.Healed, 0)
	if result.Answered = history.Answered(); history.Table != nil {
		result.Reshapes = reshapesIn(history)
	}
	if ctx.Err() == nil {
		result.Violations = check.All(history)
	}
	if result.Failure() == nil || ctx.Err() != nil {
		result.Err, result.Kept = errors.Join(result.Err, os.RemoveAll(result.Kept)), ""
		return result
	}
	encoded, err := json.MarshalIndent(history, "", " ")
	result.Err = errors.Join(result.Err, err,
		os.WriteFile(filepath.Join(result.Kept, "history.json"), encoded, 0o600),
		os.WriteFile(filepath.Join(result.Kept, "faults.log"), w.diary.text(), 0o600))
	return result
}

func (w *world) play(ctx context.Context, p plan, history *check.History) error {
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := w.found(starting); err != nil {
		return err
	}
	load, err := w.startSubject(starting, history)
	if err != nil {
		return err
	}
	defer load.Close()

	var lanes sync.WaitGroup
	for _, lane := range p.lanes {
		lanes.Go(func() {
			for _, s := range lane {
				if ctx.Err() == nil {
					time.Sleep(s.calm)
					s.fault.inflict(&strike{w, ctx, s.fault.name, s.length, rand.New(rand.NewPCG(s.seed, 0))})
				}
			}
		})
	}
	lanes.Wait()
	w.diary.note("healed")
	history.Healed = time.Since(history.Began)

	recovering, cancel := context.WithTimeout(ctx, check.RecoveryBound)
	defer cancel()
	if err = load.Finish(recovering); err == nil {
		history.Ended = time.Since(history.Began)
		err = load.settle(recovering, history)
	}
	if err != nil {
		history.Stuck = append(history.Stuck, err.Error())
		w.describe()
	}
	return nil
}
