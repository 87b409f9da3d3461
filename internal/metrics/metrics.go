// Package metrics is what one node tells Prometheus.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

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

	// Lag is how many entries it is behind the member that was furthest on, when last heard.
	Lag         uint64
	Connections int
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
	s.registry.MustRegister(state(read), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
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

type state func() Reading

func (s state) Describe(chan<- *prometheus.Desc) {}

func (s state) Collect(out chan<- prometheus.Metric) {
	r := s()
	add := func(kind prometheus.ValueType, name string, value float64, help string) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("lockstep_"+name, help, nil, nil), kind, value)
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	add(counter, "callbacks_total", float64(r.Position), "Messages, timers and other log callbacks in the cluster's life.")
	add(counter, "entries_total", float64(r.Applied), "Log entries in the cluster's life.")
	add(counter, "log_bytes_total", float64(r.LogBytes), "Their size.")
	add(counter, "undone_total", float64(r.Undone), "Callbacks undone or skipped by this process.")
	add(gauge, "term", float64(r.Term), "The Raft term.")
	add(gauge, "leader", flag(r.Leader == r.Member), "1 if this member leads.")
	add(gauge, "has_leader", flag(r.Leader != 0), "1 if this member knows of a leader.")
	add(gauge, "lag_entries", float64(r.Lag), "How far this member is behind the others.")
	add(gauge, "service_version", float64(r.Version), "The service's active version.")
	add(gauge, "sessions", float64(r.Sessions), "Sessions, open or not yet forgotten.")
	add(gauge, "connections", float64(r.Connections), "Native client connections.")
	add(gauge, "timers", float64(r.Timers), "Pending timers.")
	add(gauge, "snapshot_bytes", float64(r.SnapshotSize), "The size of the latest snapshot.")
	add(gauge, "snapshot_position", float64(r.SnapshotPosition), "The position of the latest snapshot.")
	add(gauge, "disk_used_bytes", float64(r.Disk.Used), "The size of the data directory.")
	add(gauge, "disk_free_bytes", float64(r.Disk.Free), "The room left on its file system.")
	add(gauge, "fenced", flag(r.Fenced), "1 if this member is fenced.")
	add(gauge, "suspended", flag(r.Suspended), "1 if the cluster is suspended.")
	add(gauge, "alarms", float64(len(r.Alarms)), "Alarms raised on this member.")
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
