// Package xa makes work in several databases, by several services, commit or roll back as one.
//
// A service keeps its own connection pools, and passes others only an XID. The one that
// begins a transaction, and each that branches it, ends its own [Tx] in one of three ways:
// [Tx.Commit], [Tx.Prepare] or [Tx.Rollback].
package xa

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// Manager is a service's link to the coordinator. It is safe for concurrent use.
type Manager struct {
	prefix string
	redial func(context.Context) (*client.Client, error)

	// alive ends at Close, and with it the waiting of prepared branches.
	alive      context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	turn    chan struct{} // a lock on session and on adding to background, that a context can give up on
	session *client.Client
}

// Dial connects to the coordinator through any of its members. If the session
// ends, the manager opens another.
func Dial(ctx context.Context, addresses []string, options ...client.DialOption) (*Manager, error) {
	c, err := client.Dial(ctx, addresses, options...)
	if err != nil {
		return nil, err
	}
	options = append([]client.DialOption{client.WithClusterID(c.ClusterID())}, options...)
	m := &Manager{
		prefix:  protocol.Prefix(c.ClusterID()),
		redial:  func(ctx context.Context) (*client.Client, error) { return client.Dial(ctx, addresses, options...) },
		turn:    make(chan struct{}, 1),
		session: c,
	}
	m.alive, m.stop = context.WithCancel(context.Background())
	return m, nil
}

// Close leaves to recovery any branch that is still waiting in the background.
// Call it before closing the pools, since such a branch holds connections.
func (m *Manager) Close() error {
	m.stop()
	m.turn <- struct{}{}
	c := m.session
	<-m.turn
	m.background.Wait()
	return c.Close()
}

// Begin starts a transaction, which aborts unless it is decided within the timeout. Zero means 30 s.
func (m *Manager) Begin(ctx context.Context, timeout time.Duration) (*Tx, error) {
	if timeout < 0 {
		return nil, fmt.Errorf("xa: a timeout of %v leaves no time", timeout)
	}
	return m.open(ctx, protocol.Request{Op: protocol.OpBegin, TimeoutMS: (timeout + time.Millisecond - 1).Milliseconds()})
}

// Branch joins the transaction of the service that gave out xid. From then on it cannot commit without this branch.
func (m *Manager) Branch(ctx context.Context, xid string) (*Tx, error) {
	return m.open(ctx, protocol.Request{Op: protocol.OpBranch, XID: protocol.XID(xid)})
}

func (m *Manager) open(ctx context.Context, r protocol.Request) (*Tx, error) {
	status, err := m.call(ctx, r)
	if err == nil {
		err = status.XID.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("xa: %s: %w", r.Op, err)
	}
	trace, _ := ctx.Value(traceKey{}).(func(Step))
	tx := &Tx{manager: m, xid: status.XID, trace: trace}
	tx.reach(Begun)
	return tx, nil
}

func (m *Manager) call(ctx context.Context, r protocol.Request) (protocol.Status, error) {
	c, err := m.client(ctx)
	if err != nil {
		return protocol.Status{}, err
	}
	return protocol.Decode[protocol.Status](c.Call(ctx, r.Encode()))
}

func (m *Manager) await(ctx context.Context, r protocol.Request, enough func(protocol.Status) bool) (protocol.Status, error) {
	c, err := m.client(ctx)
	if err != nil {
		return protocol.Status{}, err
	}
	return protocol.Await(ctx, c, r, enough)
}

// client returns an open session, or an error that is [client.ErrNotSent].
func (m *Manager) client(ctx context.Context) (*client.Client, error) {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return nil, errors.Join(client.ErrNotSent, ctx.Err())
	}
	if m.alive.Err() != nil {
		return nil, fmt.Errorf("%w: the manager is %w", client.ErrNotSent, client.ErrClosed)
	}
	if m.session.Err() != nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(m.alive, cancel)()
		c, err := m.redial(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", client.ErrNotSent, err)
		}
		_ = m.session.Close() // it has ended already
		m.session = c
	}
	return m.session, nil
}

// spawn runs work in the background or, if the manager is closed, at once with an ended context.
func (m *Manager) spawn(work func(context.Context)) {
	m.turn <- struct{}{}
	open := m.alive.Err() == nil
	if open {
		m.background.Go(func() { work(m.alive) })
	}
	<-m.turn
	if !open {
		work(m.alive)
	}
}
