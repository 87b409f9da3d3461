package client

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/dial"
)

// Redialer opens another session when its last has ended, for a program that must outlast
// being cut off for longer than the session timeout. It is safe for concurrent use.
//
// It sends nothing again. Order and exactly-once delivery hold within each
// session, not between them, and a stream ends with its own.
type Redialer struct {
	addresses []string
	options   []DialOption
	session   atomic.Pointer[Client]
	turn      chan struct{} // a lock on replacing session, that a context can give up on

	life context.Context // ends at Close
	end  context.CancelCauseFunc
}

// NewRedialer opens the first session, as [Dial] does. Later ones are with the same
// cluster and group, at these addresses or those of the members that the last session knew.
func NewRedialer(ctx context.Context, addresses []string, options ...DialOption) (*Redialer, error) {
	first, err := Dial(ctx, addresses, options...)
	if err != nil {
		return nil, err
	}
	r := &Redialer{
		addresses: slices.Clone(addresses),
		options:   append(slices.Clone(options), func(o *dial.Options) { o.ClusterID, o.GroupID = first.ClusterID(), first.finder.GroupID() }),
		turn:      make(chan struct{}, 1),
	}
	r.session.Store(first)
	r.life, r.end = context.WithCancelCause(context.Background())
	return r, nil
}

// Client returns the open session, and dials one if there is none. Ask for each
// piece of work, and do not close it. The errors are all [ErrNotSent].
func (r *Redialer) Client(ctx context.Context) (*Client, error) {
	if c := r.session.Load(); c.Err() == nil && r.life.Err() == nil {
		return c, nil
	}
	return r.redial(ctx)
}

func (r *Redialer) redial(ctx context.Context) (*Client, error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, notSent(ctx, nil)
	}
	old := r.session.Load()
	if r.life.Err() != nil {
		return nil, failed(ErrNotSent, ErrClosed)
	} else if old.Err() == nil {
		return old, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	// Every member at the given addresses may have been replaced by now.
	known := func(o *dial.Options) { o.Members = old.finder.Members() }
	c, err := Dial(ctx, r.addresses, append(slices.Clip(r.options), known)...)
	if err != nil {
		return nil, failed(ErrNotSent, cmp.Or(context.Cause(r.life), err))
	}
	r.session.Store(c)
	return c, nil
}

// Close interrupts any dialling, and closes the session. See [Client.Close].
func (r *Redialer) Close() error {
	r.end(ErrClosed)
	r.turn <- struct{}{}
	c := r.session.Load()
	<-r.turn
	return c.Close()
}
