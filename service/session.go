package service

import (
	"time"

	"github.com/lockstep/lockstep/internal/sealed"
)

// Caller is who sent a message or a query.
type Caller interface {
	// Principal is the caller's authenticated name, or empty.
	Principal() string
	// IsLeaderTask reports whether the caller is one of the cluster's own
	// leader tasks. No outside client can claim to be.
	IsLeaderTask() bool

	sealed.Interface
}

// SessionID names a session. IDs start at 1 and are never reused.
type SessionID = uint64

// Session is one client, across its reconnects and the cluster's failovers.
// To refer to it in a later callback, keep its ID and use [Cluster.Session].
// On a closed session the methods that change something do nothing.
type Session interface {
	Caller

	// ID is the same on every replica.
	ID() SessionID
	// Send appends event to the session's own stream. Only a client that asked
	// for that stream, with client.WithEvents, has one.
	Send(event []byte)
	// Subscribe adds topic's later events to the session's own stream, in order
	// with those of Send.
	Subscribe(topic string)
	// Unsubscribe undoes Subscribe, and ends the client's watches of topic.
	// Events published before it are still delivered.
	Unsubscribe(topic string)
	// SetTimeout sets how long the client may stay silent before the session
	// expires. It is at least a second.
	SetTimeout(d time.Duration)
	// Close ends the session when the current callback returns. The client
	// still gets all earlier replies and events, and then the reason.
	Close(reason CloseReason)
}

// CloseReason says why a session ended: one of the constants, or the text that
// the service gave to [Session.Close].
type CloseReason string

// The reasons for which Lockstep ends a session.
const (
	ClosedByClient    CloseReason = "closed by the client"
	ClosedByTimeout   CloseReason = "the client was silent for longer than the session timeout"
	ClosedByNewLeader CloseReason = "the leader task's node no longer leads"
	ClosedByRestore   CloseReason = "the cluster was restored from a backup"
	ClosedByPanic     CloseReason = "the service failed while the session was opening"
	ClosedForBadInput CloseReason = "the client sent a malformed or oversized message"
	ClosedForOverrun  CloseReason = "the client sent more than its credit allowed"
)
