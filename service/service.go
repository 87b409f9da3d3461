// Package service is what a service author implements and may call.
//
// Lockstep replays one log into a [ClusteredService] on every node, one callback
// at a time. Replicas stay equal as long as each callback depends only on its
// arguments and the service's state: take time, randomness and ids from
// [Cluster], and leave I/O to a leader task.
//
// Replies, events and payloads are copied at once, so a service may reuse its
// buffers. Nothing that it calls blocks, or fails for a local reason.
package service

import (
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

// ClusteredService is a deterministic, single-threaded state machine. It may
// also have the methods of this package's one-method interfaces; a node refuses
// a service that has one of their names with another signature.
type ClusteredService interface {
	// OnSessionMessage handles a client's message. The reply or the error goes
	// to the sender. msg is read-only and valid during the call. Returning an
	// error undoes nothing: check first, then change.
	OnSessionMessage(c Cluster, s Session, msg []byte) (reply []byte, err error)
	// OnTimerEvent handles a timer that has come due.
	OnTimerEvent(c Cluster, t timers.Timer)
	// OnTakeSnapshot writes all of the service's state, and changes none of it.
	// Lockstep saves timers, sessions, subscriptions, ids and the generator.
	OnTakeSnapshot(w *snapshot.Writer) error
	// OnLoadSnapshot reads that state back, always into a fresh instance.
	OnLoadSnapshot(r *snapshot.Reader) error
}

// Starter is a service with work to do when its cluster is new.
type Starter interface {
	// OnStart runs once in the cluster's life, as the first event of the log;
	// not at each process start.
	OnStart(c Cluster)
}

// SessionOpener is a service that is told of new sessions.
type SessionOpener interface {
	// OnSessionOpen precedes the session's first message.
	OnSessionOpen(c Cluster, s Session)
}

// SessionCloser is a service that is told when sessions end.
type SessionCloser interface {
	// OnSessionClose runs once for each session, never inside another callback.
	OnSessionClose(c Cluster, s Session, reason CloseReason)
}

// WatchGuard is a service that decides who may watch what. Without it, any
// client may watch any topic.
type WatchGuard interface {
	// OnWatch runs before the message that a client's Watch carries. An error
	// goes to the client, and the message is not applied.
	OnWatch(c Cluster, s Session, topic string) error
}

// LeaderObserver is a service that is told of elections.
type LeaderObserver interface {
	// OnNewLeader is a log event, the same on every replica. A node's own role
	// is never visible to a service.
	OnNewLeader(c Cluster, term uint64)
}

// Querier is a service that answers reads outside the log.
type Querier interface {
	// OnQuery runs on one replica, so it must change nothing. It is never
	// concurrent with another callback. q is read-only and valid during the call.
	OnQuery(v View, from Caller, q []byte) ([]byte, error)
}

// Freezer is a service whose snapshots do not pause it.
type Freezer interface {
	// Freeze is called in place of OnTakeSnapshot, and captures the state
	// cheaply (as a copy-on-write tree, say). The returned function writes it
	// from another goroutine, while messages flow.
	Freeze() func(*snapshot.Writer) error
}

// Versioned is a service that states which versions of its rules and snapshot
// layout it can run. Without it a service has version 1.
type Versioned interface {
	// Versions returns the range, both ends included. A new cluster starts at
	// the highest version that all its members support.
	Versions() (min, max uint32)
}

// Upgrader is a service that is told when its active version rises.
type Upgrader interface {
	// OnUpgrade is a log event, the first that sees the new version.
	OnUpgrade(c Cluster, from, to uint32)
}
