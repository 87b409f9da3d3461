package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue

// state collects what a [Reading] holds.
type state struct {
	read func() Reading

	mu      sync.Mutex         // keeps readings in order
	growths map[string]*growth // of the last reading's replicas
	done    work               // by those, and by all that have gone
}

type series chan<- prometheus.Metric

func (out series) add(kind prometheus.ValueType, name string, value float64, help string) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("lockstep_"+name, help, nil, nil), kind, value)
}

func (s *state) Describe(chan<- *prometheus.Desc) {}

func (s *state) Collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.read()
	s.count(r.Replicas)
	s.collectNode(out, r)
	if len(r.Catalog) > 0 {
		s.collectGroups(out, r)
	}
}

func (s *state) count(replicas map[string]Replica) {
	growths := make(map[string]*growth, len(replicas))
	for name, replica := range replicas {
		g := s.growths[name]
		if g == nil || g.replica != replica.Replica {
			g = newGrowth(replica)
		}
		s.done.add(g.observe(replica))
		growths[name] = g
	}
	s.growths = growths
}

// collectNode gives the sum or the worst of the member's replicas, and the default group's where neither makes sense.
func (s *state) collectNode(out series, r Reading) {
	var all Replica
	for _, replica := range r.Replicas {
		all.Sessions += replica.Sessions
		all.Timers += replica.Timers
		all.SnapshotSize += replica.SnapshotSize
		all.Lag, all.Fenced, all.Suspended = max(all.Lag, replica.Lag), all.Fenced || replica.Fenced, all.Suspended || replica.Suspended
	}
	add := out.add
	add(counter, "callbacks_total", float64(s.done.callbacks), "Messages, timers and other log callbacks applied.")
	add(counter, "entries_total", float64(s.done.entries), "Log entries applied.")
	add(counter, "log_bytes_total", float64(s.done.logBytes), "The size of the log entries applied.")
	add(counter, "undone_total", float64(s.done.undone), "Callbacks undone or skipped by this process.")
	add(gauge, "position", float64(r.Position), "The position of the latest callback.")
	add(gauge, "term", float64(r.Term), "The Raft term.")
	add(gauge, "leader", flag(r.Leader == r.Member), "1 if this member leads.")
	add(gauge, "has_leader", flag(r.Leader != 0), "1 if this member knows of a leader.")
	add(gauge, "lag_entries", float64(all.Lag), "How far this member is behind the others.")
	add(gauge, "service_version", float64(r.Version), "The service's active version.")
	add(gauge, "service_version_supported", float64(r.MaxVersion), "The highest service version that this binary supports.")
	add(gauge, "sessions", float64(all.Sessions), "Open sessions.")
	add(gauge, "connections", float64(r.Connections), "Native client connections.")
	add(gauge, "timers", float64(all.Timers), "Pending timers.")
	add(gauge, "snapshot_bytes", float64(all.SnapshotSize), "The size of the latest snapshot of each replica, together.")
	add(gauge, "snapshot_position", float64(r.SnapshotPosition), "The position of the latest snapshot.")
	add(gauge, "disk_used_bytes", float64(r.Disk.Used), "The size of the data directory.")
	add(gauge, "disk_free_bytes", float64(r.Disk.Free), "The room left on its file system.")
	add(gauge, "fenced", flag(all.Fenced), "1 if a replica on this member is fenced.")
	add(gauge, "suspended", flag(all.Suspended), "1 if a replica on this member is suspended.")
	add(gauge, "alarms", float64(len(r.Alarms)), "Alarms raised on this member.")
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
