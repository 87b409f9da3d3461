// Package strain holds a cluster at or past its limit, and checks that it bears up.
package strain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testcluster"
)

const (
	// samples are taken in a run, a quarter of them at each end.
	samples = 200
	// allowedGrowth is how much a figure may rise, beyond its slack, and still be flat.
	allowedGrowth = 1.2

	mebibyte = 1 << 20
)

// gauge is one thing that a member uses.
type gauge struct {
	name, metric string
	unit         float64
	// slack is in units, and about one step of what comes in steps: a log file, a session.
	slack float64
}

var gauges = [...]gauge{
	{"memory, MiB", "process_resident_memory_bytes", mebibyte, 16},
	{"goroutines", "go_goroutines", 1, 10},
	{"descriptors", "process_open_fds", 1, 5},
	{"disk, MiB", "lockstep_disk_used_bytes", mebibyte, 64},
}

// reading is one member's gauges, and whether it led.
type reading struct {
	values [len(gauges)]float64
	leads  bool
}

// usage is a run's samples, in order, each with a reading of every member.
type usage [][rig.Members]reading

// watch samples the members evenly for d.
func watch(ctx context.Context, cluster *testcluster.Cluster, d time.Duration) (u usage, err error) {
	const leastInterval, leastSamples = 100 * time.Millisecond, 4
	client := rpc.NewClient(nil)
	defer client.Close()
	for end := time.Now().Add(d); time.Now().Before(end) || len(u) < leastSamples; {
		var sample [rig.Members]reading
		for i, address := range cluster.Addresses {
			if sample[i], err = scrape(ctx, client, address); err != nil {
				return nil, fmt.Errorf("reading the metrics of node %d: %w", i+1, err)
			}
		}
		if u, err = append(u, sample), rig.Sleep(ctx, max(d/samples, leastInterval)); err != nil {
			return nil, err
		}
	}
	return u, nil
}

func scrape(ctx context.Context, client *rpc.Client, address string) (r reading, err error) {
	metrics, err := rig.Scrape(ctx, client, address)
	if err != nil {
		return r, err
	}
	for i, g := range gauges {
		value, err := metrics.Value(g.metric)
		if err != nil {
			return r, err
		}
		r.values[i] = value / g.unit
	}
	r.leads = metrics["lockstep_leader"] == "1"
	return r, nil
}

func (u usage) values(member, gauge int) (values []float64) {
	for _, sample := range u {
		values = append(values, sample[member].values[gauge])
	}
	return values
}

// mean suits figures that rise and fall with each snapshot and collection.
func (u usage) mean(member, gauge int) (mean float64) {
	for _, value := range u.values(member, gauge) {
		mean += value / float64(len(u))
	}
	return mean
}

// tookOver reports whether a member came to lead during the run.
func (u usage) tookOver(member int) bool {
	return !u[0][member].leads && slices.ContainsFunc(u, func(sample [rig.Members]reading) bool { return sample[member].leads })
}

// checkFlat prints each figure's first quarter against its last, and fails if any has grown.
// A leader uses more, so a member that took over is held to the most that any began with.
func (u usage) checkFlat(out io.Writer) (err error) {
	first, last := u[:len(u)/4], u[len(u)-len(u)/4:]
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "figure\tnode\tfirst quarter\tlast quarter\tlimit\tpeak")
	for i, g := range gauges {
		for member := range rig.Members {
			base, end := first.mean(member, i), last.mean(member, i)
			for other := 0; other < rig.Members && u.tookOver(member); other++ {
				base = max(base, first.mean(other, i))
			}
			limit := base*allowedGrowth + g.slack
			fmt.Fprintf(table, "%s\t%d\t%.0f\t%.0f\t%.0f\t%.0f\n", g.name, member+1, first.mean(member, i), end, limit, slices.Max(u.values(member, i)))
			if end > limit {
				err = errors.Join(err, fmt.Errorf("node %d is not flat in %s: %.0f is past %.0f", member+1, g.name, end, limit))
			}
		}
	}
	return errors.Join(err, table.Flush())
}
