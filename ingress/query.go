package ingress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
)

// maxQueryTimeLag is how far cluster time may trail the clock for a linearizable query.
const maxQueryTimeLag = 50 * time.Millisecond

var errNotStarted = errors.New("the member has not applied the start of the log")

// ServeQueries answers linearizable queries until the connection ends, and closes it.
func (in *Ingress) ServeQueries(socket net.Conn, caller machine.Caller) {
	c := conn.New(socket, in.queryLimits())
	defer c.Close()
	if e := in.current.Load(); e != nil {
		defer context.AfterFunc(e.ctx, c.Close)()
		refuse(c, in.serveQueries(c, caller, e))
	}
}

// ServeStaleQueries is ServeQueries for answers from whatever has been applied here.
func (in *Ingress) ServeStaleQueries(socket net.Conn, caller machine.Caller) {
	c := conn.New(socket, in.queryLimits())
	defer c.Close()
	refuse(c, in.serveQueries(c, caller, nil))
}

// queryLimits allows a batch whose last query is of the largest size: the log's
// limit, or this member's own if it has not applied a marker yet.
func (in *Ingress) queryLimits() conn.Limits {
	return connLimits(2*wire.MaxChunkSize + int(max(in.config.Limits.MaxMessageSize, in.config.Replica.Progress().MaxMessageSize)))
}

// serveQueries gives stale answers if e is nil.
func (in *Ingress) serveQueries(c *conn.Conn, caller machine.Caller, e *epoch) error {
	for {
		header, queries, err := c.Read()
		switch asked, ok := header.(*fb.QueriesT); {
		case err != nil:
		case !ok || e == nil && asked.Wait != fb.WaitNone:
			err = wire.Unexpected(header)
		case asked.Wait != fb.WaitNone:
			err = e.confirmReplicas(c, asked, queries)
		case e != nil:
			if err = e.catchUp(); err == nil {
				err = in.answer(c, caller, queries)
			}
		default:
			err = in.answer(c, caller, queries)
		}
		if err != nil {
			return err
		}
	}
}

// confirmReplicas gives each query the same answer. If the replicas take long it ends the
// connection, so that it does not wait on for a client that has gone.
func (e *epoch) confirmReplicas(c *conn.Conn, wait *fb.QueriesT, queries []byte) error {
	ctx, cancel := context.WithTimeout(e.ctx, clientSilence)
	defer cancel()
	err := e.config.Group.CatchUp(ctx)
	if err == nil {
		err = e.config.AwaitReplicas(ctx, wait)
	}
	if ctx.Err() != nil {
		return errors.New("the replicas have not caught up")
	}
	answer := wire.AppendRecord(nil, wire.Reply, nil)
	if err != nil {
		answer = wire.AppendRecord(nil, wire.Refused, []byte(err.Error()))
	}
	var answers []byte
	for len(queries) > 0 {
		if _, _, queries, err = wire.CutRecord(queries); err != nil {
			return err
		}
		if answers = append(answers, answer...); len(answers) >= wire.MaxChunkSize || len(queries) == 0 {
			if err := c.Write(&fb.AnswersT{}, answers); err != nil {
				return err
			}
			answers = answers[:0]
		}
	}
	return nil
}

// answer lets entries be applied between one frame of answers and the next.
func (in *Ingress) answer(c *conn.Conn, caller machine.Caller, queries []byte) (err error) {
	var answers []byte
	for len(queries) > 0 && err == nil {
		answers = answers[:0]
		unsound := in.config.Replica.Read(func(m *machine.Machine) {
			if !m.Started() {
				err = errNotStarted
			}
			for err == nil && len(queries) > 0 && len(answers) < wire.MaxChunkSize {
				var q []byte
				if _, q, queries, err = wire.CutRecord(queries); err == nil {
					answers = m.Query(answers, caller, q)
				}
			}
		})
		if err = cmp.Or(unsound, err); err == nil {
			err = c.Write(&fb.AnswersT{}, answers)
		}
	}
	return err
}

// catchUp waits until the machine reflects every entry committed before the
// call, and every timer due by then.
func (e *epoch) catchUp() error {
	now, _ := e.config.Clock()
	progress := e.config.Replica.Progress()
	fresh := !progress.Draining && !progress.TimerDueAt(now) && now.Sub(progress.Time) <= maxQueryTimeLag
	if fresh || progress.Suspended || e.sequencer.refusing() {
		return e.config.Group.CatchUp(e.ctx)
	}
	// An entry proposed now follows all that was committed before, and moves time on.
	if err := e.drain(); err != nil || !progress.Draining {
		return err
	}
	return e.drain() // time stood still for the backlog that was already there
}

// drain commits empty entries until one leaves no timer due.
func (e *epoch) drain() error {
	for {
		if err := e.commit(func(*control) {}); err != nil || !e.config.Replica.Progress().Draining {
			return err
		}
	}
}
