package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// state collects what a [Reading] holds.
type state struct {
	read func() Reading

	mu                           sync.Mutex // keeps readings in order
	callbacks, entries, logBytes growth
}

// growth makes a counter of a total that outlives the process, by counting from its
// first reading. The total itself falls back to a snapshot's at a restart or a rebuild,
// which Prometheus would take for a reset, and so for a burst of the cluster's whole history.
type growth struct {
	begun          bool
	first, highest uint64
}

func (g *growth) observe(total uint64) {
	if !g.begun {
		g.begun, g.first = true, total
	}
	g.highest = max(g.highest, total)
}

func (g *growth) value() float64 { return float64(g.highest - g.first) }

func (s *state) Describe(chan<- *prometheus.Desc) {}

func (s *state) Collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.read()
	if r.Running {
		s.callbacks.observe(r.Position)
		s.entries.observe(r.Applied)
		s.logBytes.observe(r.LogBytes)
	}
	add := func(kind prometheus.ValueType, name string, value float64, help string) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("lockstep_"+name, help, nil, nil), kind, value)
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	add(counter, "callbacks_total", s.callbacks.value(), "Messages, timers and other log callbacks applied.")
	add(counter, "entries_total", s.entries.value(), "Log entries applied.")
	add(counter, "log_bytes_total", s.logBytes.value(), "The size of the log entries applied.")
	add(counter, "undone_total", float64(r.Undone), "Callbacks undone or skipped by this process.")
	add(gauge, "position", float64(r.Position), "The position of the latest callback.")
	add(gauge, "term", float64(r.Term), "The Raft term.")
	add(gauge, "leader", flag(r.Leader == r.Member), "1 if this member leads.")
	add(gauge, "has_leader", flag(r.Leader != 0), "1 if this member knows of a leader.")
	add(gauge, "lag_entries", float64(r.Lag), "How far this member is behind the others.")
	add(gauge, "service_version", float64(r.Version), "The service's active version.")
	add(gauge, "service_version_supported", float64(r.MaxVersion), "The highest service version that this binary supports.")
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
