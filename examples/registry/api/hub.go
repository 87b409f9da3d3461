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

// hub keeps one member's sockets up to date. An event brings a short list with it. The hub reads
// a long one, and each feed's first. A feed keeps the highest revision, so lists never go back.
// Changes that come faster than they are sent merge, so nothing queues up behind a slow reader.
type hub struct {
	mu    sync.Mutex
	feeds map[schema.Key]*feed
	stale *keySet
}

// feed is a key that has subscribers.
type feed struct {
	frame       []byte // the latest push
	revision    uint64
	live        bool // its first read is done; an event before that may be older than the subscription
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
	s.put(key)
	s.wake()
}

func (s *keySet) put(key schema.Key) {
	if !s.has[key] {
		s.has[key], s.keys = true, append(s.keys, key)
	}
}

// wake needs no lock.
func (s *keySet) wake() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

func (s *keySet) drain() (keys []schema.Key) {
	keys, s.keys = s.keys, nil
	clear(s.has)
	return keys
}

func newHub() *hub { return &hub{feeds: map[schema.Key]*feed{}, stale: newKeySet()} }

type push struct {
	key   schema.Key
	frame []byte
}

// take empties a subscriber's set, and returns what to send.
func (h *hub) take(due *keySet) (pushes []push) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range due.drain() {
		pushes = append(pushes, push{key, h.feeds[key].frame})
	}
	return pushes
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
	if f.subscribers[due] = struct{}{}; f.live {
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
		event, err := changes.Next(ctx)
		if err == nil {
			err = h.hear(event)
		}
		if err != nil {
			return err
		}
	}
}

func (h *hub) hear(event []byte) error {
	change, err := schema.ParseChange(event)
	if err != nil {
		return err
	}
	h.mu.Lock()
	f := h.feeds[change.Key]
	if f != nil && len(change.List) == 0 {
		h.stale.add(change.Key)
	}
	h.mu.Unlock()
	if f != nil && len(change.List) > 0 {
		h.offer(f, change, false)
	}
	return nil
}

func (h *hub) refreshStale(ctx context.Context, c *client.Client) error {
	for {
		select {
		case <-h.stale.ready:
		case <-ctx.Done():
			return ctx.Err()
		}
		h.mu.Lock()
		keys := h.stale.drain()
		h.mu.Unlock()
		var reads errgroup.Group
		reads.SetLimit(maxRefreshes)
		for _, key := range keys {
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
	answer, err := query(schema.Encode(schema.Query{Latest: key}))
	if err != nil {
		return err
	}
	change, err := schema.ParseChange(answer)
	if err == nil {
		h.offer(f, change, true)
	}
	return err
}

// offer stores a list unless the feed has a later one. It wakes subscribers last, as each needs the lock.
func (h *hub) offer(f *feed, change schema.Change, read bool) {
	frame := slices.Concat([]byte("{"), schema.Encode(change.Key), []byte(":"), change.List, []byte("}"))
	h.mu.Lock()
	news := read && !f.live
	f.live = f.live || read
	if change.Revision >= f.revision {
		news = news || f.live && !bytes.Equal(f.frame, frame)
		f.frame, f.revision = frame, change.Revision
	}
	var woken []*keySet
	if news {
		woken = make([]*keySet, 0, len(f.subscribers))
		for due := range f.subscribers {
			due.put(change.Key)
			woken = append(woken, due)
		}
	}
	h.mu.Unlock()
	for _, due := range woken {
		due.wake()
	}
}
