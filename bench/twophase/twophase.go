// Package twophase measures transfers between PostgreSQL and MariaDB, with and without the XA coordinator.
package twophase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/examples/xa/sandbox"
)

const (
	// Baseline prepares and commits in both databases, and records its decision nowhere.
	Baseline = "uncoordinated"

	maxClients = sandbox.MaxConnections / 3
	// patience bounds starting, and each period's overrun.
	patience = 2 * time.Minute
)

// Plan says what to measure.
type Plan struct {
	Clients  []int
	Runs     int
	Duration time.Duration
	Progress io.Writer
}

type system struct {
	name     string
	transfer func(ctx context.Context, link *sandbox.Link, account int) error
}

// Run takes the two systems in turns on the same servers, and returns the medians.
func Run(ctx context.Context, plan Plan) (_ report.Results, err error) {
	if len(plan.Clients) == 0 || slices.Min(plan.Clients) < 1 || slices.Max(plan.Clients) > maxClients {
		return nil, fmt.Errorf("--clients takes numbers from 1 to %d", maxClients)
	}
	ctx, cancel := context.WithTimeout(ctx, patience+3*plan.Duration*time.Duration(2*plan.Runs*len(plan.Clients)))
	defer cancel()
	box, err := sandbox.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	if err := openAccounts(ctx, box.Link); err != nil {
		return nil, err
	}
	var results report.Results
	var transfers int
	for _, clients := range plan.Clients {
		for run := range plan.Runs + 1 { // the first only warms up
			for _, s := range []system{{Baseline, uncoordinated}, {"lockstep", coordinated}} {
				duration := plan.Duration
				if run == 0 {
					duration /= 5
				}
				times, elapsed, err := measure(ctx, box, s, clients, duration)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", s.name, err)
				}
				if transfers += len(times); run > 0 {
					figures := summarize(s.name, clients, times, elapsed)
					fmt.Fprintf(plan.Progress, "%s %s: %.0f tx/s\n", figures[0].Workload, s.name, figures[0].Value)
					results = append(results, figures...)
				}
			}
		}
	}
	return results.Medians(), checkAccounts(ctx, box.Link, transfers)
}

// measure returns each transfer's time. It then lets recovery catch up, so that the next period does not pay for this one.
func measure(ctx context.Context, box *sandbox.Sandbox, s system, clients int, d time.Duration) (_ []time.Duration, elapsed time.Duration, _ error) {
	times := make([][]time.Duration, clients)
	group, running := errgroup.WithContext(ctx)
	start := time.Now()
	for account := range clients {
		group.Go(func() error {
			for {
				began := time.Now()
				err := s.transfer(running, box.Link, account)
				if times[account] = append(times[account], time.Since(began)); err != nil || time.Since(start) >= d {
					return err
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	elapsed = time.Since(start)
	return slices.Concat(times...), elapsed, box.Settle(ctx)
}

func summarize(system string, clients int, times []time.Duration, elapsed time.Duration) report.Results {
	workload := fmt.Sprintf("%d-clients", clients)
	results := report.Results{{Workload: workload, System: system, Value: float64(len(times)) / elapsed.Seconds(), Unit: "tx/s"}}
	for _, percent := range []int{50, 99} {
		results = append(results, report.Result{
			Workload: fmt.Sprintf("%s-p%d", workload, percent), System: system,
			Value: load.Percentile(times, percent).Seconds() * 1000, Unit: report.Milliseconds,
		})
	}
	return results
}
