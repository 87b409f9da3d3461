package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/service"
)

// The two ways for a call to fail other than with the service's own error.
// The error also wraps its cause, such as [context.DeadlineExceeded].
var (
	// ErrNotSent means that the service has not seen the message and never
	// will, so it is safe to send again. A query fails with this or the service's error.
	ErrNotSent = errors.New("not sent")
	// ErrOutcomeUnknown means that the message may have been applied, or may
	// yet be. To send it again safely, use [WithIdempotencyKey] both times.
	ErrOutcomeUnknown = errors.New("outcome unknown")
)

// Causes, and the ways for a stream to end.
var (
	// ErrClosed means that the client or the stream was closed by its owner.
	ErrClosed = errors.New("closed")
	// ErrTooLarge means that a message, key or topic is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrDiskFull means that the cluster takes no messages until its disks have room.
	ErrDiskFull = errors.New("disk full")
	// ErrNoGroup means that the cluster has no group of that name, or has dropped it.
	ErrNoGroup = catalog.ErrNoGroup
	// ErrTooFewReplicas means that a call asks for more replicas than are up.
	ErrTooFewReplicas = errors.New("too few replicas")
	// ErrCommitted means that a majority has the message and the service has applied it, but
	// not all the replicas that the call asked for are known to have it. The reply comes with
	// it. Do not send the message again. Such an error is also [ErrOutcomeUnknown].
	ErrCommitted = errors.New("the write is committed")
	// ErrKeyReused means that the idempotency key was used for another message.
	// Sending the same again cannot succeed.
	ErrKeyReused = wire.ErrKeyReused
	// ErrLagged ends a stream whose reader fell too far behind. The events before
	// it have no gap. Watch again to get the current state and the later events.
	ErrLagged = errors.New("the stream was ended because its reader fell too far behind")
	// ErrUnsubscribed ends a watch that the service has ended.
	ErrUnsubscribed = errors.New("the service ended the stream")

	errNoEvents = errors.New("the session has no stream of its own: dial with client.WithEvents()")
)

// SessionEndedError says why the cluster ended a session. Dial again for a new one, or use a [Redialer].
type SessionEndedError struct {
	Reason service.CloseReason
}

func (e *SessionEndedError) Error() string { return "the session has ended: " + string(e.Reason) }

// failure is ErrNotSent or ErrOutcomeUnknown, and why.
type failure struct{ outcome, cause error }

func failed(outcome, cause error) error { return &failure{outcome, cause} }

func (f *failure) Error() string   { return fmt.Sprintf("%v: %v", f.outcome, f.cause) }
func (f *failure) Unwrap() []error { return []error{f.outcome, f.cause} }

// notSent explains a wait that ctx ended, with the outage that caused it, if any.
func notSent(ctx context.Context, outage error) error {
	cause := dial.Ended(ctx)
	if outage != nil {
		cause = fmt.Errorf("%w (no connection to the cluster: %v)", cause, outage) //nolint:errorlint // the outage is for people only
	}
	return failed(ErrNotSent, cause)
}

func checkSize(what string, size, limit int) error {
	if size > limit {
		return fmt.Errorf("%w: %w: the %s has %d bytes and the limit is %d", ErrNotSent, ErrTooLarge, what, size, limit)
	}
	return nil
}

// decodeResult returns a reply, which aliases payload, or one of the three failures.
func decodeResult(kind wire.Kind, payload []byte) ([]byte, error) {
	if kind == wire.Reply {
		return payload, nil
	}
	err := wire.DecodeError(kind, payload)
	switch {
	case kind == wire.Refused || kind == wire.KeyReused:
		return nil, failed(ErrNotSent, err)
	case errors.Is(err, wire.ErrBadRecord):
		return nil, failed(ErrOutcomeUnknown, err)
	default:
		return nil, err
	}
}
