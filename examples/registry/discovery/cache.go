package discovery

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

// ErrClosed is the error of a lookup in a closed [Cache].
var ErrClosed = errors.New("the discovery cache is closed")

// Cache holds the lists that it has been asked for, which pushes keep fresh. While it cannot
// reach the registry it answers with the last that it had. It is safe for concurrent use.
type Cache struct {
	registry *Registry
	stop     context.CancelFunc
	stopped  chan struct{}
	added    chan struct{} // says that subscriptions has grown

	mu            sync.Mutex
	lists         map[schema.Key]*list
	subscriptions []string
	failure       error // of the last connection, until another works
	verdict       *verdict
}

// verdict ends the waiting of lookups when the registry refuses a connection.
type verdict struct {
	refused chan struct{} // closed once err is set
	err     error
}

// report records how a connection went: nil if it has opened.
func (c *Cache) report(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = err
	if c.verdict == nil || isClosed(c.verdict.refused) {
		c.verdict = &verdict{refused: make(chan struct{})}
	}
	if _, refused := errors.AsType[*Refusal](err); refused {
		c.verdict.err = err
		close(c.verdict.refused)
	}
}

type list struct {
	instances []Instance
	known     chan struct{} // closed at the first push
}

// NewCache returns a cache that connects in the background, until it is closed.
func (r *Registry) NewCache() *Cache {
	ctx, stop := context.WithCancel(context.Background())
	c := &Cache{registry: r, stop: stop, stopped: make(chan struct{}), added: make(chan struct{}, 1), lists: map[schema.Key]*list{}}
	c.report(nil)
	go c.stayConnected(ctx)
	return c
}

// Lookup returns the healthy instances of a service with a tag, which may be empty.
// Only the first lookup of each waits for the registry, and it fails with a [*Refusal] if that
// refuses the cache. Do not change the result.
func (c *Cache) Lookup(ctx context.Context, serviceID, tag string) ([]Instance, error) {
	l, err := c.want(serviceID, tag)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	v := c.verdict
	c.mu.Unlock()
	select {
	case <-v.refused:
	case <-l.known:
	case <-ctx.Done():
	case <-c.stopped:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case isClosed(c.stopped):
		return nil, ErrClosed
	case !isClosed(l.known) && v.err != nil:
		return nil, v.err
	case !isClosed(l.known):
		return nil, errors.Join(ctx.Err(), c.failure)
	default:
		return l.instances, nil
	}
}

func (c *Cache) want(serviceID, tag string) (*list, error) {
	if err := schema.CheckNames(serviceID, tag); err != nil {
		return nil, err
	}
	key := schema.NewKey(serviceID, tag)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lists[key] == nil {
		if len(c.lists) >= schema.MaxSubscriptions {
			return nil, fmt.Errorf("a cache holds at most %d lists: make another", schema.MaxSubscriptions)
		}
		c.lists[key] = &list{known: make(chan struct{})}
		c.subscriptions = append(c.subscriptions, "http://localhost:0/"+serviceID+"?environment="+tag)
		select {
		case c.added <- struct{}{}:
		default:
		}
	}
	return c.lists[key], nil
}

func (c *Cache) store(push map[schema.Key][]Instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, instances := range push {
		if l := c.lists[key]; l != nil {
			if l.instances = instances; !isClosed(l.known) {
				close(l.known)
			}
		}
	}
}

// Close ends the connection.
func (c *Cache) Close() {
	c.stop()
	<-c.stopped
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
