package wide

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
)

// echo floods with messages of size bytes.
func echo(ctx context.Context, t *trial, size int) error {
	rate, err := t.Driver().Flood(ctx, size, t.period())
	if err == nil {
		t.record("rate", rate, report.MessagesPerSecond)
	}
	return err
}

// lone keeps one message of size bytes in flight.
func lone(ctx context.Context, t *trial, size int) error {
	latency, err := load.NewGenerator(t).Lone(ctx, size, t.period())
	if err == nil {
		t.record("p50", float64(latency.P50)/float64(time.Microsecond), report.Microseconds)
		t.record("p99", float64(latency.P99)/float64(time.Microsecond), report.Microseconds)
	}
	return err
}
