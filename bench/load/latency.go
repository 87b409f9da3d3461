package load

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Latency sums up the round trips of a workload.
type Latency struct {
	P50, P99 time.Duration
	// LateP99 is the 99th percentile of how long after its intended time a paced
	// message was sent. The round trips include that delay.
	LateP99 time.Duration
}

// Percentile sorts times, and returns the one that percent of them do not exceed.
func Percentile(times []time.Duration, percent int) time.Duration {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[(len(times)-1)*percent/100]
}

// Lone keeps one message in flight.
func (g *Generator) Lone(ctx context.Context, size int, period Period) (Latency, error) {
	var trips []time.Duration
	_, err := g.measure(ctx, period, func(d time.Duration) error {
		trips = trips[:0]
		for done := After(d); !done(); {
			sent := time.Now()
			if err := g.Burst(ctx, size, 1); err != nil {
				return err
			}
			trips = append(trips, time.Since(sent))
		}
		return nil
	})
	return Latency{P50: Percentile(trips, 50), P99: Percentile(trips, 99)}, err
}

// Paced sends on a fixed schedule, and times each reply from the moment that its
// message was due. So a stall counts against every message that it delays.
func (g *Generator) Paced(ctx context.Context, size, perSecond int, period Period) (Latency, error) {
	step := time.Second / time.Duration(perSecond)
	room := max(period.WarmUp, period.Measured) / step
	trips, delays := make([]time.Duration, room), make([]time.Duration, room)
	clear(trips) // fault the pages in before the clock runs
	clear(delays)
	_, err := g.measure(ctx, period, func(d time.Duration) error {
		trips, delays = trips[:0], delays[:0]
		start := time.Now()
		g.begin(NewPayloads(size), func() { trips = append(trips, time.Since(start)-time.Duration(len(trips))*step) })
		for due := time.Duration(0); due+step <= d; {
			delay := time.Since(start) - due
			if delay < 0 {
				nap()
				continue
			}
			if err := g.send(ctx, 1); err != nil {
				return err
			}
			delays, due = append(delays, delay), due+step
		}
		return g.flush(ctx)
	})
	if err != nil {
		return Latency{}, err // the handler may still be running
	}
	return Latency{P50: Percentile(trips, 50), P99: Percentile(trips, 99), LateP99: Percentile(delays, 99)}, nil
}

// nap sleeps in the kernel for about a tenth of a millisecond, timer slack
// included. time.Sleep can take ten times that, and spinning would take a core
// from the nodes.
func nap() {
	timeout := unix.NsecToTimeval(int64(30 * time.Microsecond))
	_, _ = unix.Select(0, nil, nil, nil, &timeout) // waking early does no harm
}
