// Package metrics is what one node tells Prometheus.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/peers"
)

// Timing is a histogram of durations.
type Timing struct{ histogram prometheus.Histogram }

// Observe adds one.
func (t Timing) Observe(d time.Duration) { t.histogram.Observe(d.Seconds()) }

// Buckets returns the counts so far.
func (t Timing) Buckets() (buckets []peers.Bucket) {
	var metric dto.Metric
	if t.histogram.Write(&metric) != nil || metric.GetHistogram().GetSampleCount() == 0 {
		return nil
	}
	for _, bucket := range metric.GetHistogram().GetBucket() {
		buckets = append(buckets, peers.Bucket{Seconds: bucket.GetUpperBound(), Count: bucket.GetCumulativeCount()})
	}
	return append(buckets, peers.Bucket{Count: metric.GetHistogram().GetSampleCount()})
}

// Reading is a node's state at a scrape.
type Reading struct {
	peers.Status

	Connections int
	// Replicas are those that run here, by group, with the default one.
	Replicas map[string]Replica
	// Catalog is the cluster's other groups, wherever they are.
	Catalog []admin.Group
}

// Replica is this member's part of one group.
type Replica struct {
	peers.GroupStatus

	// Lag is how many entries it is behind the replica that was furthest on, when last heard.
	Lag   uint64
	Leads bool
	// Joining means that its group is moving here, and it has yet to catch up.
	Joining bool
}

// Set is a node's metrics. Each node has a registry of its own, as a process may hold several.
type Set struct {
	Commit, Sync, Apply, Snapshot Timing

	registry *prometheus.Registry
}

// New returns metrics that call read at each scrape.
func New(read func() Reading) *Set {
	s := &Set{registry: prometheus.NewRegistry()}
	s.Commit = s.timing("commit", 100*time.Microsecond, "From proposing an entry to having applied it, on the leader.")
	s.Sync = s.timing("sync", 25*time.Microsecond, "Writing a batch of entries to the log, durably.")
	s.Apply = s.timing("apply", 5*time.Microsecond, "Running one entry through the service.")
	s.Snapshot = s.timing("snapshot", time.Millisecond, "Taking a snapshot.")
	s.registry.MustRegister(&state{read: read}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return s
}

func (s *Set) timing(name string, least time.Duration, help string) Timing {
	histogram := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "lockstep_" + name + "_seconds", Help: help, Buckets: prometheus.ExponentialBuckets(least.Seconds(), 2, 18),
	})
	s.registry.MustRegister(histogram)
	return Timing{histogram}
}

// Handler serves a scrape.
func (s *Set) Handler() http.Handler { return promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}) }
