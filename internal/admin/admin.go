// Package admin is the API through which operators see and change a cluster.
//
// Any member takes any call, and passes it on if it is for another. A refusal with
// status 503 is worth trying again; others are not. Every call is safe to repeat.
// A call is about the default group, unless its query has a [manage.GroupQuery].
package admin

import (
	"time"

	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/internal/rpc"
)

// Status is answered by the member that is asked, with or without a leader.
const Status rpc.Method[rpc.None, Cluster] = "/lockstep/admin/status"

// The leader answers these.
const (
	Sessions rpc.Method[rpc.None, []Session] = "/lockstep/admin/sessions"
	// Verify compares every reachable member's state at one position.
	Verify rpc.Method[rpc.None, []Verification] = "/lockstep/admin/verify"
	// Suspend holds back messages and stops time, until Resume.
	Suspend rpc.Method[rpc.None, Position] = "/lockstep/admin/suspend"
	Resume  rpc.Method[rpc.None, Position] = "/lockstep/admin/resume"
	// TransferLeader hands over to a member, or to any with 0, and returns the new leader.
	TransferLeader rpc.Method[Target, Target] = "/lockstep/admin/transfer-leader"
	// Upgrade raises the service's version. 0 means the highest that every member supports.
	Upgrade rpc.Method[Version, Upgraded] = "/lockstep/admin/upgrade"
	// ChangeMembers returns once the roster has changed. Status shows the rest happen.
	ChangeMembers rpc.Method[manage.Change, *membership.Roster] = manage.MembersPath
)

// The member that the request names answers these.
const (
	Snapshot rpc.Method[Target, Snapshotted] = "/lockstep/admin/snapshot"
	// ClearAlarms forgets a member's divergence and its panics. Other alarms end with their causes.
	ClearAlarms rpc.Method[Target, rpc.None] = "/lockstep/admin/clear-alarms"
	// Reference makes a fenced member's state the cluster's, when no sound voter can be reached.
	Reference rpc.Method[Target, Position] = "/lockstep/admin/reference"
)

// BackupPath streams, by GET, a backup that holds all that was acknowledged before the request.
const BackupPath = "/lockstep/admin/backup"

// Cluster is every member, as one of them sees it.
type Cluster struct {
	// ClusterID is empty if the member that answers has yet to join one.
	ClusterID string `json:"clusterId"`
	// Group is set if the status is of another group than the default one.
	Group string `json:"group,omitempty"`
	// Answering and Leader are member ids. Leader is 0 if there is none.
	Answering uint64   `json:"answering"`
	Leader    uint64   `json:"leader"`
	Members   []Member `json:"members"`
	// Groups are all but the default one, by name, if the query names none. They are
	// as the member that answers knows them, so they need no leader.
	Groups []Group `json:"groups,omitempty"`
}

// Member is one entry of the roster, and what it says of itself.
type Member struct {
	ID      uint64 `json:"id"`
	Address string `json:"address"`
	// Role is "leader", "voter", "standby", "joining" or "leaving".
	Role string `json:"role"`
	// Replaces is the member that will leave once this one has joined.
	Replaces uint64 `json:"replaces,omitempty"`
	// Lag is how many log entries it is behind the member that is furthest on.
	Lag uint64 `json:"lag"`
	// Status is nil if it cannot be reached.
	Status *peers.Status `json:"status"`
}

// Session is one client of the service.
type Session struct {
	ID         uint64        `json:"id"`
	Principal  string        `json:"principal"`
	LeaderTask bool          `json:"leaderTask,omitempty"`
	Timeout    time.Duration `json:"timeoutNanoseconds"`
	// From is the client's address, or empty while it is not connected.
	From string `json:"from"`
	// Closed is the reason, for a session that has ended and is not yet forgotten.
	Closed string `json:"closed,omitempty"`
	// Requests counts those answered, and Unacknowledged the bytes of results that are kept.
	Requests       uint64 `json:"requests"`
	Unacknowledged int    `json:"unacknowledged"`
	Streams        int    `json:"streams"`
}

// Verification is one member's answer to Verify. Its Error is set if it gave none.
type Verification struct {
	Member uint64 `json:"member"`

	replica.Verified
}

// Target names a member.
type Target struct {
	Member uint64 `json:"member"`
}

// Position is where in the log something took effect.
type Position struct {
	Position uint64 `json:"position"`
}

// Snapshotted describes a member's latest snapshot.
type Snapshotted struct {
	Position uint64 `json:"position"`
	Size     int64  `json:"size"`
}

// Version is a service version.
type Version struct {
	Version uint32 `json:"version"`
}

// Upgraded has equal versions if there was nothing to do.
type Upgraded struct {
	From uint32 `json:"from"`
	To   uint32 `json:"to"`
}
