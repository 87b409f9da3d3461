package target

import (
	"context"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/bench/load"
)

// A flood this large and this long must see a snapshot on every member: it is two
// default intervals of log, and twice the time that an idle member takes to notice.
const (
	snapshotBytes = 2 * 64 << 20
	snapshotTime  = time.Second
)

// Driver is a generator whose floods count only if no replica was spared any work.
type Driver struct {
	*load.Generator

	target *Target
}

// Driver returns the only sender to a cluster that has had no message yet.
func (t *Target) Driver() Driver { return Driver{load.NewGenerator(t), t} }

// Flood is [load.Generator.Flood], and fails unless every replica ran every
// message and took the snapshots that came due.
func (d Driver) Flood(ctx context.Context, size int, period load.Period) (float64, error) {
	before, err := d.target.Tallies(ctx)
	if err != nil {
		return 0, err
	}
	rate, err := d.Generator.Flood(ctx, size, period)
	if err != nil {
		return 0, err
	}
	after, err := d.target.Tallies(ctx)
	if err != nil {
		return 0, err
	}
	return rate, checkFlood(before, after, size, period.WarmUp+period.Measured)
}

func checkFlood(before, after Tallies, size int, lasted time.Duration) error {
	if err := after.requireWholeLog(); err != nil {
		return err
	}
	for i := range after {
		bytes := (after[i].Count - before[i].Count) * uint64(size)
		if bytes >= snapshotBytes && lasted >= snapshotTime && after[i].Snapshots == before[i].Snapshots {
			return fmt.Errorf("node %d took no snapshot during %d MiB of messages, which default settings call for", i+1, bytes>>20)
		}
	}
	return nil
}
