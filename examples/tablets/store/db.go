// Package store is the Go client of the tablet store.
//
// A [DB] caches each table's schema and map, sends each request straight to its tablet, and reads
// the catalog again when a tablet turns it away. Callers see a split, a merge or a failover only as a pause.
//
// A failed write is one of these, to be tested in this order:
//   - [client.ErrCommitted]: it was applied and its result is valid, but fewer replicas than ReplSize have it.
//   - [client.ErrOutcomeUnknown]: it may have been applied, or may yet be, at most once.
//   - Anything else: it was not applied and never will be. A rejection has one of package schema's codes.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/client"
)

const (
	firstPause = 2 * time.Millisecond
	lastPause  = 100 * time.Millisecond
)

// DB is a connection to a store. It is safe for concurrent use, and concurrent requests share batches.
type DB struct {
	views    views
	writers  writers
	sessions sessions
}

// sessions is a [client.Redialer], or a caller's one session.
type sessions interface {
	Client(context.Context) (*client.Client, error)
	Close() error
}

type oneSession struct{ session *client.Client }

func (o oneSession) Close() error { return o.session.Close() }

func (o oneSession) Client(context.Context) (*client.Client, error) {
	if err := o.session.Err(); err != nil {
		return nil, notSent(err)
	}
	return o.session, nil
}

// Dial connects to a store, given the addresses of any of its members. ctx covers only the dialling.
// If a session expires, the DB opens another.
func Dial(ctx context.Context, addresses []string, options ...client.DialOption) (*DB, error) {
	redialer, err := client.NewRedialer(ctx, addresses, options...)
	if err != nil {
		return nil, err
	}
	return newDB(redialer), nil
}

// New returns a DB that uses a session with the default group, and works for as long as that lasts.
func New(session *client.Client) *DB { return newDB(oneSession{session}) }

func newDB(from sessions) *DB { return &DB{sessions: from, views: views{fetching: make(turn, 1)}} }

// Close ends the DB's sessions.
func (db *DB) Close() error { return db.sessions.Close() }

// Client returns the session with the catalog, which is also the way to [client.Client.Admin].
func (db *DB) Client(ctx context.Context) (*client.Client, error) { return db.sessions.Client(ctx) }

// turn is a lock that a context can give up on.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return notSent(context.Cause(ctx))
	}
}

func (t turn) give() { <-t }

// backoff is the length of the last pause between attempts.
type backoff time.Duration

// sleep pauses, for longer each time, or until ctx ends.
func (b *backoff) sleep(ctx context.Context) {
	*b = backoff(min(max(2*time.Duration(*b), firstPause), lastPause))
	select {
	case <-time.After(time.Duration(*b)):
	case <-ctx.Done():
	}
}

// wait is sleep, with an error if ctx has ended. That tells of the failure that was to be retried.
func (b *backoff) wait(ctx context.Context, failure error) error {
	if b.sleep(ctx); ctx.Err() != nil {
		return notSent(fmt.Errorf("%w, after: %s", context.Cause(ctx), failure.Error()))
	}
	return nil
}

func notSent(cause error) error {
	if errors.Is(cause, client.ErrNotSent) {
		return cause
	}
	return fmt.Errorf("%w: %w", client.ErrNotSent, cause)
}

// sessionEnded reports whether a call failed only for want of a new session.
func sessionEnded(err error) bool {
	_, expired := errors.AsType[*client.SessionEndedError](err)
	return expired || errors.Is(err, client.ErrNoGroup) || errors.Is(err, client.ErrClosed)
}
