package client

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/dial"
)

// DefaultGroup, "default", names the group that every cluster has, on all its members.
const DefaultGroup = catalog.DefaultName

// GroupName names the group that this session is with.
func (c *Client) GroupName() string { return c.options.Group }

// Group returns this client's session with a group. The first use opens it, with the
// client's options, and waits for the group's leader; later ones cost a map lookup, and
// open another if it has ended. It ends with the client that [Dial] returned.
//
// Order holds within a session, so not between groups. A group that does not exist
// gives [ErrNoGroup], and so do the calls of a session whose group has been dropped.
func (c *Client) Group(ctx context.Context, name string) (*Client, error) {
	if known := c.family.find(name); known != nil {
		return known, nil
	}
	name, err := catalog.CleanName(name)
	if err != nil {
		return nil, err
	}
	return c.family.open(ctx, name)
}

// family is the sessions of one client.
type family struct {
	root *Client

	mu       sync.RWMutex
	sessions map[string]*Client
	opening  map[string]chan struct{} // closed when the attempt is over
}

func (c *Client) stoppedBy() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stopped
}

// find returns the open session with a group, or nil.
func (f *family) find(name string) *Client {
	if name == f.root.options.Group {
		return f.root
	}
	f.mu.RLock()
	c := f.sessions[name]
	f.mu.RUnlock()
	if c == nil || c.stoppedBy() != nil {
		return nil
	}
	return c
}

// open lets one caller dial at a time. If that one gives up, the next tries.
func (f *family) open(ctx context.Context, name string) (*Client, error) {
	for {
		turn, ours := f.takeTurn(name)
		if ours {
			defer f.endTurn(name, turn)
			break
		}
		select {
		case <-turn:
		case <-ctx.Done():
			return nil, dial.Ended(ctx)
		}
	}
	if c := f.find(name); c != nil {
		return c, nil
	}
	if err := f.root.stoppedBy(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(f.root.life, func() { cancel(f.root.Err()) })()
	options := f.root.options
	options.Group, options.GroupID, options.ClusterID, options.Local = name, 0, f.root.ClusterID(), nil
	c, err := openSession(ctx, f.root.finder.Addresses(), options)
	if err == nil {
		f.adopt(c)
	} else if ended := f.root.stoppedBy(); ended != nil {
		err = ended // which would else look like the caller's own cancelling
	}
	return c, err
}

func (f *family) takeTurn(name string) (turn chan struct{}, ours bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if turn = f.opening[name]; turn != nil {
		return turn, false
	}
	if f.opening == nil {
		f.opening, f.sessions = map[string]chan struct{}{}, map[string]*Client{}
	}
	f.opening[name] = make(chan struct{})
	return f.opening[name], true
}

func (f *family) endTurn(name string, turn chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.opening, name)
	close(turn)
}

func (f *family) adopt(c *Client) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c.family, f.sessions[c.options.Group] = f, c
	detach := context.AfterFunc(f.root.life, func() { _ = c.closeSession() }) // if that fails it expires
	context.AfterFunc(c.life, func() {
		detach()
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.sessions[c.options.Group] == c {
			delete(f.sessions, c.options.Group)
		}
	})
}

func (f *family) close() error {
	var closing errgroup.Group
	f.mu.RLock()
	for _, c := range f.sessions {
		closing.Go(c.closeSession)
	}
	f.mu.RUnlock()
	closing.Go(f.root.closeSession)
	return closing.Wait()
}
