package discovery

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

const (
	// checkInterval is how often a cache makes sure that silence means no change.
	checkInterval = 5 * time.Second
	maxBackoff    = 3 * time.Second
)

func (c *Cache) stayConnected(ctx context.Context) {
	defer close(c.stopped)
	for backoff := retryPause; ; backoff = min(2*backoff, maxBackoff) {
		began := time.Now()
		err := c.registry.withMember(func(base string) error { return c.connect(ctx, base) })
		if ctx.Err() != nil {
			return
		}
		err = fmt.Errorf("following the registry: %w", err)
		c.report(err)
		c.registry.config.OnError(err)
		if time.Since(began) > maxBackoff {
			backoff = retryPause
		}
		pause(ctx, rand.N(backoff)) // at random, since all of a member's caches lose it together
	}
}

// connect follows one member until that fails.
func (c *Cache) connect(ctx context.Context, base string) error {
	dialling, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: c.registry.config.HTTP, HTTPHeader: c.registry.header()}
	socket, response, err := websocket.Dial(dialling, base+"/ws", options) //nolint:bodyclose // the library closes it
	if err != nil && response != nil {
		return failureOf(response)
	} else if err != nil {
		return err
	}
	defer func() { _ = socket.CloseNow() }() // it has failed already
	socket.SetReadLimit(maxAnswerSize)
	c.report(nil)

	group, ctx := errgroup.WithContext(ctx)
	var received error
	group.Go(func() error {
		received = c.receive(ctx, socket)
		return received
	})
	group.Go(func() error { return c.subscribe(ctx, socket) })
	group.Go(func() error { return c.checkOn(ctx, socket, base) })
	err = group.Wait()
	// A missing scope shows only once the socket is open.
	if closed, ok := errors.AsType[websocket.CloseError](received); ok && closed.Code == 4000+http.StatusForbidden {
		code, message, _ := strings.Cut(closed.Reason, ": ")
		return &Refusal{Status: http.StatusForbidden, Code: code, Message: message}
	}
	return err
}

func (c *Cache) receive(ctx context.Context, socket *websocket.Conn) error {
	for {
		var push map[schema.Key][]Instance
		if err := wsjson.Read(ctx, socket, &push); err != nil {
			return err
		}
		c.store(push)
	}
}

// subscribe sends every subscription, old and new. Each is answered with the present list.
func (c *Cache) subscribe(ctx context.Context, socket *websocket.Conn) error {
	for sent := 0; ; {
		c.mu.Lock()
		unsent := c.subscriptions[sent:]
		c.mu.Unlock()
		for _, subscription := range unsent {
			if err := socket.Write(ctx, websocket.MessageText, []byte(subscription)); err != nil {
				return err
			}
		}
		sent += len(unsent)
		select {
		case <-c.added:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// checkOn fails if the connection is dead, or the member is cut off from its cluster. It closes no socket for that itself.
func (c *Cache) checkOn(ctx context.Context, socket *websocket.Conn, base string) error {
	for pause(ctx, checkInterval) {
		pinging, cancel := context.WithTimeout(ctx, patience)
		err := socket.Ping(pinging)
		cancel()
		if err == nil {
			_, err = c.registry.attempt(ctx, http.MethodGet, base+"/readyz", nil)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
