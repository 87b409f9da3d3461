package api

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/route"
)

// maxRefreshes is how many lists a hub reads at once.
const maxRefreshes = 64

// hub keeps one member's sockets up to date. It hears which keys have changed, reads each
// wanted list once, and offers that to its subscribers. Reads of a key never overlap and are
// linearizable, so lists never go back. Changes that come faster than they are sent merge,
// so nothing queues up behind a slow reader.
type hub struct {
	mu    sync.Mutex
	feeds map[schema.Key]*feed
	stale *keySet
}

// feed is a key that has subscribers.
type feed struct {
	frame       []byte // the latest push, or nil before the first
	subscribers map[*keySet]struct{}
}

// keySet is work for one goroutine: keys in order of arrival, each once. The hub's mu guards it.
type keySet struct {
	keys  []schema.Key
	has   map[schema.Key]bool
	ready chan struct{}
}

func newKeySet() *keySet { return &keySet{has: map[schema.Key]bool{}, ready: make(chan struct{}, 1)} }

func (s *keySet) add(key schema.Key) {
	if !s.has[key] {
		s.has[key], s.keys = true, append(s.keys, key)
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

func newHub() *hub { return &hub{feeds: map[schema.Key]*feed{}, stale: newKeySet()} }

func (h *hub) take(s *keySet) (keys []schema.Key) {
	h.mu.Lock()
	defer h.mu.Unlock()
	keys, s.keys = s.keys, nil
	clear(s.has)
	return keys
}

// subscribe adds key to due whenever it has a frame to send, starting with the present list.
func (h *hub) subscribe(key schema.Key, due *keySet) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[key]
	if f == nil {
		if len(h.feeds) >= schema.MaxFeeds {
			return route.Errorf(http.StatusTooManyRequests, "TOO_MANY_KEYS", "this member's sockets follow its limit of %d keys", schema.MaxFeeds)
		}
		f = &feed{subscribers: map[*keySet]struct{}{}}
		h.feeds[key] = f
		h.stale.add(key)
	}
	if f.subscribers[due] = struct{}{}; f.frame != nil {
		due.add(key)
	}
	return nil
}

func (h *hub) unsubscribe(key schema.Key, due *keySet) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[key]
	if delete(f.subscribers, due); len(f.subscribers) == 0 {
		delete(h.feeds, key)
	}
}

// frame is the latest push for a key that the caller subscribes to.
func (h *hub) frame(key schema.Key) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.feeds[key].frame
}

// run is a [route.Task]. When it starts again, the sockets are still open and catch up.
func (h *hub) run(ctx context.Context, c *client.Client) error {
	_, changes, err := c.Watch(ctx, schema.TopicLists, nil)
	if err != nil {
		return err
	}
	defer changes.Close()
	h.mu.Lock()
	for key := range h.feeds {
		h.stale.add(key)
	}
	h.mu.Unlock()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return h.follow(ctx, changes) })
	group.Go(func() error { return h.refreshStale(ctx, c) })
	return group.Wait()
}

func (h *hub) follow(ctx context.Context, changes *client.Stream) error {
	for {
		key, err := changes.Next(ctx)
		if err != nil {
			return err
		}
		h.mu.Lock()
		if h.feeds[schema.Key(key)] != nil {
			h.stale.add(schema.Key(key))
		}
		h.mu.Unlock()
	}
}

func (h *hub) refreshStale(ctx context.Context, c *client.Client) error {
	for {
		select {
		case <-h.stale.ready:
		case <-ctx.Done():
			return ctx.Err()
		}
		var reads errgroup.Group
		reads.SetLimit(maxRefreshes)
		for _, key := range h.take(h.stale) {
			reads.Go(func() error {
				return h.refresh(key, func(q []byte) ([]byte, error) { return c.Query(ctx, q) })
			})
		}
		if err := reads.Wait(); err != nil {
			return err
		}
	}
}

// refresh reads a key's list for its present feed. A later feed must not get it, as the read began too early.
func (h *hub) refresh(key schema.Key, query func([]byte) ([]byte, error)) error {
	h.mu.Lock()
	f := h.feeds[key]
	h.mu.Unlock()
	if f == nil {
		return nil
	}
	list, err := query(schema.Encode(schema.Query{Lookup: key}))
	if err != nil {
		return err
	}
	frame := slices.Concat([]byte("{"), schema.Encode(key), []byte(":"), list, []byte("}"))
	h.mu.Lock()
	defer h.mu.Unlock()
	if !bytes.Equal(f.frame, frame) {
		f.frame = frame
		for due := range f.subscribers {
			due.add(key)
		}
	}
	return nil
}
