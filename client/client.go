// Package client talks to a Lockstep cluster.
//
// A [Client] is one session. It finds the leader, keeps the session alive, and
// after a failover or a restart of the whole cluster resends whatever is
// unanswered. Each message is applied once, in the order sent, and each reply
// and event arrives once, in order. Callers see only a pause.
//
// In a cluster with several groups, [Client.Group] reaches the others.
//
// A failed call is exactly one of a [*service.Error], [ErrNotSent] and
// [ErrOutcomeUnknown].
package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/internal/outbox"
	"github.com/lockstep/lockstep/internal/signal"
	"github.com/lockstep/lockstep/service"
)

// closeTimeout is how long Close waits for the cluster.
const closeTimeout = 3 * time.Second

// Client is a session with a cluster. It is safe for concurrent use, and
// concurrent calls share batches.
type Client struct {
	options dial.Options
	finder  *dial.Finder
	secret  [32]byte
	life    context.Context // ends with the session, and its cause says why
	endLife context.CancelCauseFunc
	writer  signal.Signal
	events  *Stream
	family  *family
	// crowded means that the last results woke several callers, who are about to call again.
	crowded atomic.Bool

	// Set by the first connection, before Dial returns.
	sessionID      service.SessionID
	maxMessageSize int

	mu       sync.Mutex
	stopped  error         // why no more requests are taken
	outage   error         // why there is no connection, if there is none
	refusal  error         // why the cluster takes no messages for now
	replicas replicaCount  // zero until the leader has said
	changed  chan struct{} // closed when a waiting caller should look again; nil if none waits

	requests outbox.Queue // those that the log may not have
	sent     uint64       // the offset up to which this connection has carried them
	credit   uint64
	expected []expectation // one result for each request, in order

	results     outbox.Inbox // the start of a record that is still arriving
	unhandled   int          // bytes of results that pipelines' handlers have yet to see
	answered    progress     // the whole results that have arrived
	acked       progress     // those that have been acknowledged
	reack       bool         // this connection has not carried acked
	streams     map[uint64]*Stream
	lastStream  uint64
	readStreams []*Stream // those read since their last acknowledgement
	readSize    int       // how much of them

	queriers map[queryTarget]*querier
}

// progress is an amount of results.
type progress struct{ count, bytes uint64 }

// Dial opens a session, given the addresses of any of the cluster's members.
// It waits until there is a leader. ctx covers only the dialling.
func Dial(ctx context.Context, addresses []string, options ...DialOption) (*Client, error) {
	var o dial.Options
	for _, option := range options {
		option(&o)
	}
	seeds, err := cleanAddresses(addresses)
	if err != nil {
		return nil, err
	}
	if o.Group, err = catalog.CleanName(cmp.Or(o.Group, DefaultGroup)); err != nil {
		return nil, err
	}
	if o.TLSPath != "" {
		credentials, err := access.Load(o.TLSPath)
		if err != nil {
			return nil, err
		}
		o.TLS = credentials.Dialer()
	}
	c, err := openSession(ctx, seeds, o)
	if err == nil {
		c.family = &family{root: c}
	}
	return c, err
}

func openSession(ctx context.Context, seeds []string, options dial.Options) (*Client, error) {
	c := &Client{options: options, finder: dial.NewFinder(seeds, options), writer: signal.New(), streams: map[uint64]*Stream{}, queriers: map[queryTarget]*querier{}}
	_, _ = rand.Read(c.secret[:]) // it does not fail
	c.events = c.newStream(wire.OwnStream)
	if !c.options.Events {
		c.events.finish(errNoEvents)
		delete(c.streams, wire.OwnStream)
	}

	first, err := c.connect(ctx)
	switch {
	case errors.Is(err, ErrNoGroup):
		return nil, err
	case err != nil && options.Group != DefaultGroup:
		return nil, fmt.Errorf("cannot reach the group %s: %w", options.Group, err)
	case err != nil:
		return nil, fmt.Errorf("cannot reach the cluster: %w", err)
	}
	c.life, c.endLife = context.WithCancelCause(context.WithoutCancel(ctx))
	go c.stayConnected(first)
	return c, nil
}

func cleanAddresses(addresses []string) ([]string, error) {
	if len(addresses) == 0 {
		return nil, errors.New("no address to dial: give the HOST:PORT of at least one member")
	}
	cleaned := make([]string, len(addresses))
	for i, address := range addresses {
		var err error
		if cleaned[i], err = conn.CleanAddress(address); err != nil {
			return nil, err
		}
	}
	return cleaned, nil
}

// SessionID is the id by which the service knows this client.
func (c *Client) SessionID() service.SessionID { return c.sessionID }

// ClusterID identifies the cluster, for [WithClusterID].
func (c *Client) ClusterID() string { return c.finder.ClusterID() }

// Leader is the address of the last member that the client found leading.
func (c *Client) Leader() string { return c.finder.Leader() }

// Done is closed when the session has ended.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Err is nil until Done is closed, and then says why: [ErrClosed] after Close,
// or else usually a [*SessionEndedError].
func (c *Client) Err() error { return context.Cause(c.life) }

// Close ends the session after the messages already sent, and waits for their
// results. If the cluster does not answer in three seconds, it gives them up
// and returns an error; the session then expires by itself. Closing the client that
// Dial returned also closes its sessions with other groups.
func (c *Client) Close() error {
	if c.family.root != c {
		return c.closeSession()
	}
	return c.family.close()
}

func (c *Client) closeSession() error {
	c.mu.Lock()
	if c.stopped == nil {
		c.enqueue(wire.Close, nil, expectation{})
		c.stop(ErrClosed)
	}
	c.mu.Unlock()

	select {
	case <-c.Done():
		return nil
	case <-time.After(closeTimeout):
		c.end(ErrClosed, ErrOutcomeUnknown)
		return fmt.Errorf("the cluster did not confirm the close within %v", closeTimeout)
	}
}

// stop turns away new requests. c.mu is held.
func (c *Client) stop(cause error) {
	c.stopped = cause
	c.announceChange()
}

// end finishes the session. Unanswered requests fail with outcome and cause.
func (c *Client) end(cause, outcome error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return
	}
	c.endLife(cause)
	c.stop(cause)
	for _, e := range c.expected {
		e.fail(failed(outcome, cause))
	}
	c.expected = nil
	for _, stream := range c.streams {
		stream.finish(cause)
	}
}

// awaitChange waits, with c.mu released, until the state may have changed.
func (c *Client) awaitChange(ctx context.Context) error {
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	changed := c.changed
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return dial.Ended(ctx)
	}
}

func (c *Client) announceChange() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}
