package ingress

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/egress"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
)

const secretSize = 32

// finalError is a refusal that the client should not retry.
type finalError struct{ error }

// ServeSession serves a client's session connection until it ends, and closes it.
func (in *Ingress) ServeSession(socket net.Conn, caller machine.Caller) {
	c := conn.New(socket, connLimits(wire.MaxChunkSize))
	defer c.Close()
	if e := in.current.Load(); e != nil {
		defer context.AfterFunc(e.ctx, c.Close)()
		refuse(c, e.serveSession(c, caller))
	}
}

// refuse tells the client of the error that ends its connection.
func refuse(c *conn.Conn, err error) {
	if err != nil {
		_, final := errors.AsType[finalError](err)
		c.Refuse(err, final || errors.Is(err, codec.ErrMalformed) || errors.Is(err, egress.ErrForgotten))
	}
}

func (e *epoch) serveSession(c *conn.Conn, caller machine.Caller) error {
	header, _, err := c.Read()
	if err != nil {
		return err
	}
	hello, ok := header.(*fb.HelloT)
	if !ok {
		return wire.Unexpected(header)
	}
	welcome, err := e.admit(hello, caller)
	if err != nil {
		return err
	}
	attached := &attachment{Conn: c}
	attached.announcing.Lock()
	defer e.attach(welcome.Session, attached)()
	err = e.welcome(attached, welcome)
	if attached.announcing.Unlock(); err != nil {
		return err
	}

	ctx, stopDelivery := context.WithCancel(e.ctx)
	defer stopDelivery()
	go func() {
		if err := egress.Deliver(ctx, e.config.Replica, c, welcome, hello.EventsReceived, e.sequencer.queue.window); err != nil && ctx.Err() == nil {
			refuse(c, err)
			c.Close()
		}
	}()
	return e.receive(c, &lane{session: welcome.Session})
}

// admit opens a session or finds the one to resume.
func (e *epoch) admit(hello *fb.HelloT, caller machine.Caller) (welcome *fb.WelcomeT, err error) {
	if len(hello.Secret) != secretSize {
		return nil, fmt.Errorf("%w: a session's secret must have %d bytes", codec.ErrMalformed, secretSize)
	}
	hash := sha256.Sum256(hello.Secret)
	if hello.Session == 0 {
		open := &fb.OpenT{
			SecretHash: string(hash[:]),
			Principal:  caller.Name,
			LeaderTask: caller.LeaderTask,
			Timeout:    hello.Timeout,
			Events:     hello.Events,
		}
		if err := e.commit(func(c *control) { c.opens = append(c.opens, open) }); err != nil {
			return nil, err
		}
	}
	unsound := e.config.Replica.Read(func(m *machine.Machine) {
		s, found := m.SessionBySecret(string(hash[:]))
		switch {
		case !found && hello.Session == 0:
			err = finalError{fmt.Errorf("the cluster has its limit of %d sessions: close some, or raise the limit", e.config.Limits.MaxSessions)}
		case hello.Session > m.LastSessionID() || found && hello.ResultsReceived > s.Results().Count():
			err = ErrNotLeading // the client has seen more of the log than this member
		case !found || s.Caller != caller:
			err = egress.ErrForgotten
		default:
			welcome = &fb.WelcomeT{Session: s.ID(), RequestsReceived: s.Received(), MaxMessageSize: uint32(s.MaxMessageSize())}
			if welcome.ResultsOffset, found = s.Results().OffsetAfter(hello.ResultsReceived); !found {
				err = fmt.Errorf("%w: the client asks for results that it has acknowledged", codec.ErrMalformed)
			}
		}
	})
	return welcome, cmp.Or(unsound, err)
}

// receive moves frames into the lane until the connection ends.
func (e *epoch) receive(c *conn.Conn, l *lane) error {
	defer e.sequencer.queue.drop(l)
	for {
		header, body, err := c.Read()
		switch header := header.(type) {
		case nil:
		case *fb.RequestsT:
			if err = e.awaitRoom(c, len(body)); err == nil {
				err = e.sequencer.queue.addRequests(l, header, body)
			}
		case *fb.GoodbyeT:
			return e.commit(func(c *control) { c.forgotten = append(c.forgotten, l.session) })
		default:
			err = wire.Unexpected(header)
		}
		if err != nil {
			return err
		}
	}
}

func (e *epoch) awaitRoom(c *conn.Conn, size int) error {
	if size == 0 {
		return nil
	}
	c.SetHeld(true)
	defer c.SetHeld(false)
	return e.sequencer.queue.room.Acquire(e.ctx, int64(size))
}
