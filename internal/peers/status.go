package peers

import (
	"time"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/internal/rpc"
)

// StatusPath is where a member serves its [Status], by GET.
const StatusPath = "/lockstep/status"

// Exchange tells a member who is asking, and returns its status. So a member hears
// of a cluster that wants it, and of another's new address, without knowing where to ask.
const Exchange rpc.Method[Question, Status] = "/lockstep/member/exchange"

// Question is who asks for a status.
type Question struct {
	membership.Candidate

	// OnlyGroup, if set, is the id of the one group whose status is wanted. The answer may lack alarms and timings.
	OnlyGroup uint64 `json:"onlyGroup,omitempty"`
}

// Status is what a member says of itself. It holds no secret.
type Status struct {
	membership.Candidate

	ClusterID string    `json:"clusterId,omitempty"`
	Clock     time.Time `json:"clock"`
	Disk      Disk      `json:"disk"`
	// CatalogVersion is that of the latest catalog of groups that it has.
	CatalogVersion uint64 `json:"catalogVersion,omitempty"`
	// Commits are the times from proposing an entry to applying it, where this process led.
	Commits []Bucket `json:"commits,omitempty"`
	Alarms  []string `json:"alarms,omitempty"`

	// GroupStatus is that of its replica of the default group, and Groups has its others by name.
	GroupStatus
	Groups map[string]*GroupStatus `json:"groups,omitempty"`
}

// Group is zero for a group of which the member runs no replica.
func (s *Status) Group(name string) *GroupStatus {
	if name == catalog.DefaultName {
		return &s.GroupStatus
	} else if status := s.Groups[name]; status != nil {
		return status
	}
	return &GroupStatus{}
}

// GroupStatus is what a member says of one of its replicas.
type GroupStatus struct {
	// Running means that the replica has started. Without that the rest is zero.
	Running bool `json:"running"`
	// Replica is its id in Raft.
	Replica uint64 `json:"replica"`
	// Term and Leader are as it sees them. Leader is a member id, or 0.
	Term   uint64 `json:"term"`
	Leader uint64 `json:"leader"`

	// Applied is the index of the last log entry that it has applied.
	Applied  uint64 `json:"applied"`
	Position uint64 `json:"position"`
	// LogBytes is the size of all entries ever applied.
	LogBytes uint64 `json:"logBytes"`
	// Version is the service's active one.
	Version   uint32 `json:"serviceVersion"`
	Sessions  int    `json:"sessions"`
	Timers    int    `json:"timers"`
	Suspended bool   `json:"suspended,omitempty"`
	// Undone counts the callbacks that this process has undone or skipped.
	Undone uint64 `json:"undone,omitempty"`

	SnapshotPosition uint64 `json:"snapshotPosition"`
	SnapshotSize     int64  `json:"snapshotSize"`

	// Unfit says why it could not lead now.
	Unfit    string               `json:"unfit,omitempty"`
	Hung     bool                 `json:"hung,omitempty"`
	Fenced   bool                 `json:"fenced,omitempty"`
	Audit    machine.Audit        `json:"audit"`
	Incident *divergence.Incident `json:"divergence,omitempty"`
	Verified *replica.Verified    `json:"verified,omitempty"`
}

// Disk is the space of a data directory, in bytes.
type Disk struct {
	Used int64 `json:"used"`
	Free int64 `json:"free"`
	// Low means that the member wants no more messages.
	Low bool `json:"low,omitempty"`
}

// Bucket counts the times of up to Seconds. A last bucket of 0 seconds counts all.
type Bucket struct {
	Seconds float64 `json:"seconds"`
	Count   uint64  `json:"count"`
}

// Report is the last status that a member gave.
type Report struct {
	Status

	// Reachable says whether it answered the latest poll, and Via where. Fault says why not.
	Reachable bool
	Via       string
	Fault     error
	readAt    time.Time // on the monotonic clock
}

// agrees compares now with an estimate of the member's clock, which holds whatever
// has happened to ours since.
func (r *Report) agrees(now time.Time, tolerance time.Duration) bool {
	return r.Clock.Add(time.Since(r.readAt)).Sub(now).Abs() <= tolerance
}
