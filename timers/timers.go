// Package timers is how a service acts later. It sets a timer with the [Scheduler] that
// Cluster.Timers returns, and gets the [Timer] in OnTimerEvent, at the same point of the
// log on every replica. Timers survive failovers and restarts, and are in every snapshot.
package timers

import "time"

// ID names a timer. IDs start at 1 and are never reused, so the zero ID can
// stand for "no timer".
type ID uint64

// Timer is a timer that has come due.
type Timer struct {
	ID ID
	// Deadline is the time that was asked for, in UTC. Cluster time may be later.
	Deadline time.Time
	// Payload is read-only.
	Payload []byte
}

// Scheduler is a service's handle on its timers. Timers fire once, never
// early, by deadline and then by scheduling order.
type Scheduler interface {
	// Schedule sets a timer and copies its payload. A deadline in the past is due at once.
	Schedule(deadline time.Time, payload []byte) ID
	// Reschedule moves a timer, behind others with the same deadline.
	// It reports false if the timer has fired or been cancelled.
	Reschedule(id ID, deadline time.Time) bool
	// Cancel makes certain that a timer does not fire.
	// It reports false if the timer has fired or been cancelled.
	Cancel(id ID) bool

	sealed()
}
