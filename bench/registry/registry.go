// Package registry measures examples/registry over HTTP and WebSocket, and Consul beside it.
// docs/registry.md has the method.
package registry

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/lockstep/lockstep/bench/report"
)

const (
	perService = 50
	// The bounds leave the registry room for the instances that are registered while it is measured.
	maxInstances   = 100_000
	maxAdded       = 100_000
	maxSubscribers = 10_000

	requestsPerSecond report.Unit = "requests/s"
)

// Plan is what to measure.
type Plan struct {
	Instances, Subscribers int
	Duration               time.Duration
	// Consul is its program, or empty.
	Consul   string
	Progress io.Writer
}

func (p Plan) services() int { return p.Instances / perService }

// Run measures each system on a cluster of its own.
func Run(ctx context.Context, plan Plan) (report.Results, error) {
	switch {
	case plan.Instances < perService || plan.Instances > maxInstances || plan.Instances%perService != 0:
		return nil, fmt.Errorf("--instances is %d: choose a multiple of %d, up to %d", plan.Instances, perService, maxInstances)
	case plan.Subscribers < 1 || plan.Subscribers > maxSubscribers:
		return nil, fmt.Errorf("--subscribers is %d: choose from 1 to %d", plan.Subscribers, maxSubscribers)
	}
	ours := &trial{Plan: plan, system: "lockstep"}
	if err := ours.runLockstep(ctx); err != nil || plan.Consul == "" {
		return ours.results, err
	}
	program, err := exec.LookPath(plan.Consul)
	if err != nil {
		fmt.Fprintf(plan.Progress, "skipping Consul: %v\n", err)
		return ours.results, nil
	}
	theirs := &trial{Plan: plan, system: "consul"}
	err = theirs.runConsul(ctx, program)
	return append(ours.results, theirs.results...), err
}

// trial is one system's run.
type trial struct {
	Plan
	*caller

	system  string
	results report.Results
}

func (t *trial) record(workload string, value float64, unit report.Unit) {
	fmt.Fprintf(t.Progress, "%s: %s: %s %s\n", t.system, workload, report.Number(value), unit)
	t.results = append(t.results, report.Result{Workload: workload, System: t.system, Value: value, Unit: unit})
}

// These describe instance i. Nothing connects to its address.
func serviceOf(i int) string { return fmt.Sprint("service-", i/perService) }
func addressOf(i int) string { return fmt.Sprintf("127.%d.%d.%d", 1+i>>16, i>>8&255, i&255) }
