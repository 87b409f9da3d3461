package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/conn"
)

// round tries each address once, going next to any leader that a member names.
type round struct {
	finder  *Finder
	search  Search
	timeout time.Duration
	queue   []string

	tried   []string
	foreign int   // how many of tried belong to another cluster
	cause   error // the most telling failure
	slow    bool  // an attempt timed out that a longer one might not
}

// run returns a socket, or an error that ends the search, or neither.
func (r *round) run(ctx context.Context) (net.Conn, string, error) {
	for len(r.queue) > 0 && ctx.Err() == nil {
		address := r.queue[0]
		r.queue = r.queue[1:]
		if slices.Contains(r.tried, address) {
			continue
		}
		r.tried = append(r.tried, address)
		if socket, err := r.attempt(ctx, address); socket != nil || err != nil {
			return socket, address, err
		}
	}
	if len(r.queue) == 0 && r.foreign == len(r.tried) {
		return nil, "", fmt.Errorf("%w: %w", ErrOtherCluster, r.cause)
	}
	return nil, "", nil
}

func (r *round) attempt(ctx context.Context, address string) (net.Conn, error) {
	attempt, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	request := conn.Request{Endpoint: r.search.Endpoint, ClusterID: r.finder.ClusterID(), Group: conn.DefaultGroup}
	socket, greeting, err := conn.Dial(attempt, address, request)
	if err == nil {
		r.finder.accepted(address, r.search.Endpoint, greeting)
		return socket, nil
	}
	refusal, answered := errors.AsType[*conn.Refusal](err)
	if answered || r.cause == nil && ctx.Err() == nil {
		r.cause = err
	}
	switch {
	case !answered:
		r.slow = r.slow || attempt.Err() != nil
	case refusal.Temporary():
		r.follow(greeting)
	case r.search.Impatient:
		return nil, err
	case refusal.Status == conn.StatusOtherCluster:
		r.foreign++
	}
	return nil, nil
}

func (r *round) follow(greeting conn.Greeting) {
	if r.search.Only != "" {
		return
	}
	r.queue = append(r.queue, greeting.Members...)
	if greeting.Leader != "" {
		r.queue = slices.Insert(r.queue, 0, greeting.Leader)
	}
}
