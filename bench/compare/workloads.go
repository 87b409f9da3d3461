package compare

import (
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/rig"
)

// goal is what a peer is tuned for.
type goal int

const (
	throughput goal = iota
	loneLatency
	pacedLatency
	rest
)

// stages are the steps of a round. The workloads of a stage share a cluster,
// unless the system tunes for their goals apart.
var stages = [][]goal{{throughput}, {loneLatency, pacedLatency}, {rest}}

// Workload is one row of the table.
type Workload struct {
	name    string
	unit    report.Unit
	goal    goal
	measure func(context.Context, *trial) (figure, error)
}

func (w Workload) String() string { return w.name }

// Workloads is all that can be measured.
var Workloads = []Workload{
	{"echo-32", report.MessagesPerSecond, throughput, echo(smallSize)},
	{"echo-256", report.MessagesPerSecond, throughput, echo(largeSize)},
	{"lone-p50", report.Microseconds, loneLatency, lone},
	{"paced-p99", report.Microseconds, pacedLatency, paced},
	{"idle-cpu", report.PercentOfCore, rest, idleCPU},
	{"peak-memory", report.MiB, throughput, peakMemory},
}

const (
	smallSize, largeSize = 32, 256
	pacedRate            = 100_000
)

// trial is one cluster's life.
type trial struct {
	cluster

	period  load.Period
	flooded bool
}

// figure is a measurement, and a remark for the progress line.
type figure struct {
	value  float64
	remark string
}

func echo(size int) func(context.Context, *trial) (figure, error) {
	return func(ctx context.Context, t *trial) (figure, error) {
		t.flooded = true
		rate, err := t.Flood(ctx, size, t.period)
		return figure{value: rate}, err
	}
}

func lone(ctx context.Context, t *trial) (figure, error) {
	l, err := t.Lone(ctx, smallSize, t.period)
	return figure{microseconds(l.P50), fmt.Sprintf("p99 %.0f us", microseconds(l.P99))}, err
}

func paced(ctx context.Context, t *trial) (figure, error) {
	l, err := t.Paced(ctx, smallSize, pacedRate, t.period)
	remark := fmt.Sprintf("p50 %.0f us; sends were late by %.0f us at p99", microseconds(l.P50), microseconds(l.LateP99))
	return figure{microseconds(l.P99), remark}, err
}

// idleCPU measures a cluster that has served a few messages and still has its client.
func idleCPU(ctx context.Context, t *trial) (figure, error) {
	if _, err := t.Lone(ctx, smallSize, load.Period{Measured: 10 * time.Millisecond}); err != nil {
		return figure{}, err
	}
	if err := rig.Sleep(ctx, t.period.WarmUp); err != nil {
		return figure{}, err
	}
	percent, err := t.CPUPercent(ctx, t.period.Measured)
	return figure{value: percent}, err
}

// peakMemory covers the floods that the cluster has had, or else one of its own.
func peakMemory(ctx context.Context, t *trial) (figure, error) {
	if !t.flooded {
		if _, err := t.Flood(ctx, largeSize, t.period); err != nil {
			return figure{}, err
		}
	}
	peak, err := t.PeakMiB()
	return figure{value: peak}, err
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
