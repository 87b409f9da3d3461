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
	prefix   string
	sessions *client.Redialer

	// alive ends at Close, and with it the waiting of prepared branches.
	alive      context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	spawning   sync.Mutex // orders adding to background with stop
}

// Dial connects to the coordinator through any of its members. If the session
// ends, the manager opens another.
func Dial(ctx context.Context, addresses []string, options ...client.DialOption) (*Manager, error) {
	sessions, err := client.NewRedialer(ctx, addresses, options...)
	if err != nil {
		return nil, err
	}
	c, err := sessions.Client(ctx)
	if err != nil {
		return nil, errors.Join(err, sessions.Close())
	}
	m := &Manager{prefix: protocol.Prefix(c.ClusterID()), sessions: sessions}
	m.alive, m.stop = context.WithCancel(context.Background())
	return m, nil
}

// Close leaves to recovery any branch that is still waiting in the background.
// Call it before closing the pools, since such a branch holds connections.
func (m *Manager) Close() error {
	m.spawning.Lock()
	m.stop()
	m.spawning.Unlock()
	m.background.Wait()
	return m.sessions.Close()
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
	c, err := m.sessions.Client(ctx)
	if err != nil {
		return protocol.Status{}, err
	}
	return protocol.Decode[protocol.Status](c.Call(ctx, r.Encode()))
}

func (m *Manager) await(ctx context.Context, r protocol.Request, enough func(protocol.Status) bool) (protocol.Status, error) {
	c, err := m.sessions.Client(ctx)
	if err != nil {
		return protocol.Status{}, err
	}
	return protocol.Await(ctx, c, r, enough)
}

// spawn runs work in the background or, if the manager is closed, at once with an ended context.
func (m *Manager) spawn(work func(context.Context)) {
	m.spawning.Lock()
	open := m.alive.Err() == nil
	if open {
		m.background.Go(func() { work(m.alive) })
	}
	m.spawning.Unlock()
	if !open {
		work(m.alive)
	}
}
