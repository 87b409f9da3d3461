// Package operator drives a cluster through package admin. It finds a member that
// answers, carries on through failovers, and follows changes of members to their end.
package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/rpc"
)

const (
	retryInterval = 100 * time.Millisecond
	// watchInterval is how often a call that is under way looks for its member.
	watchInterval = time.Second
)

// Config describes a [Client].
type Config struct {
	// Addresses are those of any members. The rest are learnt from them.
	Addresses []string
	// TLS is the path of an admin's certificate, or empty for plain connections.
	TLS string
	// Group is the clean name of the group that [Client.Call] and [Client.CallMember] are about, or empty for the default one.
	Group string
	// Patience is how long the cluster may keep failing before a call gives up.
	// It does not cut short work that a live member is doing.
	Patience time.Duration
	// Waiting is told, again and again, what is being waited for.
	Waiting func(reason string)
}

// Client talks to one cluster. It is not safe for concurrent use.
type Client struct {
	config Config
	rpc    *rpc.Client

	clusterID string   // of the first answer that had one
	learnt    []string // the members' addresses, as last told
	current   string   // the address that last answered
}

// New reads the certificate, and connects to nothing yet.
func New(config Config) (*Client, error) {
	credentials, err := access.Load(config.TLS)
	if err != nil {
		return nil, err
	}
	return &Client{config: config, rpc: rpc.NewClient(credentials.Dialer())}, nil
}

// Close closes the idle connections.
func (c *Client) Close() { c.rpc.Close() }

// Status returns the cluster as one member sees it: one that has a leader, if any has.
func (c *Client) Status(ctx context.Context) (cluster admin.Cluster, err error) {
	err = c.retry(ctx, func() error {
		cluster, err = c.locate(ctx)
		return err
	})
	return cluster, err
}

// Call calls a method that the leader answers.
func (c *Client) Call[In, Out any](ctx context.Context, method rpc.Method[In, Out], in In) (out Out, err error) {
	err = c.do(ctx, func(cluster admin.Cluster) uint64 { return leaderOf(cluster, c.config.Group) }, func(ctx context.Context, address string) error {
		out, err = about(method, c.config.Group).Call(ctx, c.rpc, address, in)
		return err
	})
	return out, err
}

// CallMember calls a method that the named member answers.
func (c *Client) CallMember[Out any](ctx context.Context, method rpc.Method[admin.Target, Out], id uint64) (out Out, err error) {
	err = c.do(ctx, func(admin.Cluster) uint64 { return id }, func(ctx context.Context, address string) error {
		out, err = about(method, c.config.Group).Call(ctx, c.rpc, address, admin.Target{Member: id})
		return err
	})
	return out, err
}

// do makes a request through a member that answers. worker says which member will do the work.
func (c *Client) do(ctx context.Context, worker func(admin.Cluster) uint64, request func(ctx context.Context, address string) error) error {
	return c.retry(ctx, func() error {
		cluster, err := c.locate(ctx)
		if err != nil {
			return err
		}
		if worker(cluster) == 0 {
			return noLeader(cluster, c.config.Group)
		}
		attempt, done := c.watched(ctx, worker(cluster))
		defer done()
		return blame(attempt, request(attempt, c.current))
	})
}

// watched returns a context that ends when a member's work cannot be expected to.
func (c *Client) watched(ctx context.Context, worker uint64) (_ context.Context, done func()) {
	attempt, cancel := context.WithCancelCause(ctx)
	address := c.current
	go func() { cancel(c.watch(attempt, address, worker)) }()
	return attempt, func() { cancel(nil) }
}

// blame says why a request was cut short, if it was.
func blame(attempt context.Context, err error) error {
	if err != nil && attempt.Err() != nil {
		return context.Cause(attempt)
	}
	return err
}

func noLeader(cluster admin.Cluster, name string) error {
	if group, listed := groupOf(cluster, name); listed && group.State == admin.Lost {
		return finalError{fmt.Errorf("the group has lost its majority for good: %s", group.Reason)}
	} else if listed {
		return fmt.Errorf("the group has no leader: %s", group.Reason)
	}
	if self := cluster.Member(cluster.Answering).Status; self != nil && !self.Running && len(self.Alarms) > 0 {
		return fmt.Errorf("member %d is not ready: %s", cluster.Answering, self.Alarms[0])
	}
	return errors.New("there is no leader; one needs a majority of the voters")
}

// watch returns once the worker has stopped answering, or the member at address has.
// A frozen process keeps its connections open, so a request alone would wait for ever.
func (c *Client) watch(ctx context.Context, address string, worker uint64) error {
	const allowedMisses = 1
	for misses := 0; misses <= allowedMisses; misses++ {
		if err := pause(ctx, watchInterval); err != nil {
			return err
		}
		if seen := c.ask(ctx, address); seen.err == nil && seen.cluster.Member(worker).Status != nil {
			misses = -1
		}
	}
	return fmt.Errorf("member %d does not answer", worker)
}

// maxFreshStarts bounds how often long work that breaks off renews the patience.
const maxFreshStarts = 3

var errBrokeOff = errors.New("broke off")

func (c *Client) retry(ctx context.Context, attempt func() error) error {
	var last error
	var failingSince time.Time
	for fresh := maxFreshStarts; ; {
		err := attempt()
		if errors.Is(err, errBrokeOff) && fresh > 0 { // the cluster was answering until just now
			fresh, failingSince = fresh-1, time.Now()
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil && last == nil:
			return context.Cause(ctx)
		case ctx.Err() != nil:
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case isFinal(err):
			return err
		case last == nil:
			failingSince = time.Now()
		case time.Since(failingSince) > c.config.Patience:
			return fmt.Errorf("gave up after %v: %w", c.config.Patience, err)
		}
		last = err
		c.config.Waiting(err.Error())
		_ = pause(ctx, retryInterval) // the next attempt notices
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// finalError is a failure, other than a member's refusal, that trying again will not change.
type finalError struct{ error }

func (f finalError) Unwrap() error { return f.error }

func isFinal(err error) bool {
	_, final := errors.AsType[finalError](err)
	status := rpc.StatusOf(err)
	return final || status != 0 && status != http.StatusServiceUnavailable
}
