package load

import (
	"context"
	"slices"
	"time"
)

// Calls sums up the operations of callers that each wait for one before they begin the next.
type Calls struct {
	Latency

	PerSecond float64
}

// TimeCalls is [Repeat], to warm up and again for the record, with every operation timed.
// The clock stops when the last one has ended.
func TimeCalls(ctx context.Context, callers int, period Period, operation func(ctx context.Context, caller int) error) (Calls, error) {
	if _, err := Repeat(ctx, callers, period.WarmUp, operation); err != nil {
		return Calls{}, err
	}
	trips, started := make([][]time.Duration, callers), time.Now()
	count, err := Repeat(ctx, callers, period.Measured, func(ctx context.Context, caller int) error {
		sent := time.Now()
		err := operation(ctx, caller)
		trips[caller] = append(trips[caller], time.Since(sent))
		return err
	})
	took, all := time.Since(started), slices.Concat(trips...)
	return Calls{Latency{P50: Percentile(all, 50), P99: Percentile(all, 99)}, float64(count) / took.Seconds()}, err
}
