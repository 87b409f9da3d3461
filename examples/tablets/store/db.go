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
	"sync"
	"time"

	"github.com/lockstep/lockstep/client"
)

const (
	firstPause = 2 * time.Millisecond
	lastPause  = 100 * time.Millisecond
)

// DB is a connection to a store. It is safe for concurrent use, and concurrent requests share batches.
type DB struct {
	views   views
	writers writers

	dial    func(context.Context) (*client.Client, error) // nil if the session is the caller's
	dialing turn
	mu      sync.RWMutex
	session *client.Client
	closed  bool
}

// Dial connects to a store, given the addresses of any of its members. ctx covers only the dialling.
// If a session expires, the DB opens another.
func Dial(ctx context.Context, addresses []string, options ...client.DialOption) (*DB, error) {
	first, err := client.Dial(ctx, addresses, options...)
	if err != nil {
		return nil, err
	}
	db := New(first)
	again := append([]client.DialOption{client.WithClusterID(first.ClusterID())}, options...)
	db.dial = func(ctx context.Context) (*client.Client, error) { return client.Dial(ctx, addresses, again...) }
	return db, nil
}

// New returns a DB that uses a session with the default group, and works for as long as that lasts.
func New(session *client.Client) *DB {
	return &DB{session: session, dialing: make(turn, 1), views: views{fetching: make(turn, 1)}}
}

// Close ends the DB's sessions.
func (db *DB) Close() error {
	db.mu.Lock()
	db.closed = true
	session := db.session
	db.mu.Unlock()
	return session.Close()
}

// Client returns the session with the catalog, which is also the way to [client.Client.Admin].
func (db *DB) Client(ctx context.Context) (*client.Client, error) {
	if session, ended := db.current(); !ended {
		return session, nil
	}
	if err := db.dialing.take(ctx); err != nil {
		return nil, err
	}
	defer db.dialing.give()
	old, ended := db.current()
	if !ended {
		return old, nil
	}
	if db.dial == nil || errors.Is(old.Err(), client.ErrClosed) {
		return nil, notSent(old.Err())
	}
	session, err := db.dial(ctx)
	if err != nil {
		return nil, notSent(err)
	}
	db.mu.Lock()
	if !db.closed {
		db.session, session = session, old
	}
	db.mu.Unlock()
	_ = session.Close() // whichever is not kept; if that fails it expires
	if session != old {
		return nil, notSent(client.ErrClosed)
	}
	session, _ = db.current()
	return session, nil
}

func (db *DB) current() (session *client.Client, ended bool) {
	db.mu.RLock()
	defer db.mu.RUnlock()
	select {
	case <-db.session.Done():
		return db.session, true
	default:
		return db.session, false
	}
}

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
