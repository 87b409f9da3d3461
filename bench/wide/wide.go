// Package wide measures the paths of Lockstep that an echo flood leaves out, each
// at sizes far enough apart to show a cost that grows too fast.
package wide

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/target"
)

// Workload is something to measure at several sizes, each on a fresh cluster.
type Workload struct {
	name    string
	sizes   []int
	service target.Service
	measure func(ctx context.Context, t *trial, size int) error
}

func (w Workload) String() string { return w.name }

// Workloads is all that can be measured. Each function says what its size counts.
var Workloads = []Workload{
	{"call", []int{1, 100, 10_000}, target.EchoService, calls},
	{"sessions", []int{100, 1000}, target.EchoService, sessions},
	{"large-message", []int{6554, 64 << 10}, target.EchoService, largeMessages},
	{"query", []int{1, 100, 1000}, target.EchoService, linearizableQueries},
	{"stale-query", []int{1, 100, 1000}, target.EchoService, staleQueries},
	{"echo", []int{32, 256}, target.EchoService, echo},
	{"tls-echo", []int{32, 256}, target.TLSEchoService, echo},
	{"lone", []int{32}, target.EchoService, lone},
	{"tls-lone", []int{32}, target.TLSEchoService, lone},
	{"gateway-call", []int{1, 100}, target.EchoService, gatewayCalls},
	{"gateway-query", []int{1, 100}, target.EchoService, gatewayQueries},
	{"topic", []int{100, 1000}, publisherService, topic},
	{"auction", []int{100, 1000}, auctionService, bids},
	{"timers", []int{100_000, 1_000_000}, schedulerService, timerBurst},
	{"snapshot", []int{100, 1024}, target.HoarderService, snapshots},
	{"restart", []int{100_000, 1_000_000}, stopwatchService, restart},
	{"catch-up", missedSizes, target.EchoService, catchUp},
	{"idle-catch-up", missedSizes, target.EchoService, idleCatchUp},
	{"replay", []int{50_000, 500_000}, target.EchoService, offlineReplay},
	{"panic", []int{10, 100}, target.HoarderService, panics},
}

// Services returns what the workloads' nodes run.
func Services() (services []target.Service) {
	for _, w := range Workloads {
		services = append(services, w.service)
	}
	return services
}

// Plan says what to run.
type Plan struct {
	Workloads []Workload
	// Smallest leaves out all sizes but the first.
	Smallest bool
	// Duration is how long a rate is measured for.
	Duration time.Duration
	// ProfileDir, unless empty, gets CPU profiles.
	ProfileDir string
	// Progress gets a line for each measurement.
	Progress io.Writer
}

// Run returns the figures. A workload that fails does not stop the others, so
// there may be both results and an error.
func Run(ctx context.Context, plan Plan) (results report.Results, err error) {
	failures := report.Failures{Progress: plan.Progress}
	for _, w := range plan.Workloads {
		for i, size := range w.sizes {
			if ctx.Err() != nil || plan.Smallest && i > 0 {
				break
			}
			t := &trial{plan: plan, name: fmt.Sprintf("%s-%d", w, size)}
			if failure := t.run(ctx, w, size); failure == nil {
				results = append(results, t.results...)
			} else if ctx.Err() == nil {
				failures.Add(t.name, failure)
			}
		}
	}
	return results, cmp.Or(ctx.Err(), failures.Err())
}
