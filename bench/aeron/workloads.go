package aeron

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/rig"
)

// Flood is as [load.Generator.Flood]. The clock stops when all three archives
// have recorded everything.
func (c *Cluster) Flood(ctx context.Context, size int, period load.Period) (float64, error) {
	var evicting sync.WaitGroup
	defer evicting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	evicting.Go(func() { c.evictSegments(ctx) })

	var sent int64
	var took time.Duration
	err := c.measure(ctx, period, "flood", fmt.Sprint(size, c.settings.Window), &sent, &took)
	return float64(sent) / took.Seconds(), err
}

// Lone is as [load.Generator.Lone].
func (c *Cluster) Lone(ctx context.Context, size int, period load.Period) (l load.Latency, err error) {
	err = c.measure(ctx, period, "lone", fmt.Sprint(size), &l.P50, &l.P99)
	return l, err
}

// Paced is as [load.Generator.Paced].
func (c *Cluster) Paced(ctx context.Context, size, perSecond int, period load.Period) (l load.Latency, err error) {
	err = c.measure(ctx, period, "paced", fmt.Sprint(size, int(time.Second)/perSecond), &l.P50, &l.P99, &l.LateP99)
	return l, err
}

// measure warms up in several runs, so that the JVM has compiled the whole of a
// run, its end included, before the one that counts.
func (c *Cluster) measure(ctx context.Context, period load.Period, workload, arguments string, results ...any) error {
	third := period.WarmUp / 3
	for _, d := range []time.Duration{third, third, third, period.Measured} {
		if err := c.client.ask(ctx, fmt.Sprintf("%s %d %s", workload, d, arguments), results...); err != nil {
			return err
		}
	}
	return nil
}

// evictSegments drops finished archive segments from the page cache until ctx
// ends. Writing to reused pages can be twice as fast as to fresh ones.
func (c *Cluster) evictSegments(ctx context.Context) {
	for rig.Sleep(ctx, 50*time.Millisecond) == nil {
		for _, id := range c.IDs() {
			// The log is recording 0. The newest segment is still being written.
			for n := int64(0); exists(c.segment(id, n+1)); n++ {
				evict(c.segment(id, n))
			}
		}
	}
}

func (c *Cluster) segment(id int, n int64) string {
	return filepath.Join(c.Dir(id), "archive", fmt.Sprintf("0-%d.rec", n*segmentSize))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
