package client

import (
	"bytes"
	"context"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/dial"
)

// maxBuffered is how many request bytes a client holds before senders wait.
const maxBuffered = 2 * wire.MaxWindow

// Call sends a message and waits for its reply, which means that a majority has
// synced it to disk. It waits through failovers for as long as ctx allows.
//
// Cancelling a call harms no other. Once a message has its place in the
// session's order it is still sent, and the error is [ErrOutcomeUnknown].
func (c *Client) Call(ctx context.Context, msg []byte, options ...CallOption) ([]byte, error) {
	if err := checkSize("message", len(msg), c.maxMessageSize); err != nil {
		return nil, err
	}
	if len(options) == 0 {
		return c.request(ctx, wire.Message, msg)
	}
	kind, o := wire.Message, callOptions{}
	for _, option := range options {
		option(&o)
	}
	if err := checkSize("idempotency key", len(o.key), wire.MaxNameSize); err != nil {
		return nil, err
	}
	if o.key != "" {
		kind, msg = wire.KeyedMessage, append(wire.AppendName(nil, o.key), msg...)
	}
	if o.wait.Wait != fb.WaitNone {
		return c.requestWidely(ctx, kind, msg, o.wait)
	}
	return c.request(ctx, kind, msg)
}

func (c *Client) request(ctx context.Context, kind wire.Kind, payload []byte) ([]byte, error) {
	pending := newCall()
	c.mu.Lock()
	err := c.awaitRoom(ctx, nil)
	if err == nil {
		c.enqueue(kind, payload, expectation{call: pending})
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	select {
	case <-pending.done:
		return pending.reply, pending.err
	case <-ctx.Done():
		return nil, failed(ErrOutcomeUnknown, dial.Ended(ctx))
	}
}

// awaitRoom waits until a request, for p if that is not nil, may be enqueued.
// It waits out an outage too, so that a caller who gives up during one knows
// that nothing was sent. c.mu is held.
func (c *Client) awaitRoom(ctx context.Context, p *Pipeline) error {
	for {
		switch {
		case c.stopped != nil:
			return failed(ErrNotSent, c.stopped)
		case ctx.Err() != nil:
			return notSent(ctx, c.outage)
		case c.refusal != nil:
			return failed(ErrNotSent, c.refusal)
		case c.outage == nil && c.requests.Len() < maxBuffered && (p == nil || p.sent-p.handled < p.window):
			return nil
		}
		_ = c.awaitChange(ctx) // the next pass sees that ctx has ended
	}
}

// enqueue gives a request its place in the session's order. c.mu is held.
func (c *Client) enqueue(kind wire.Kind, payload []byte, e expectation) {
	if c.sent == c.requests.End() { // otherwise the writer is busy, or waits for credit
		c.writer.Notify()
	}
	c.requests.AppendRecord(kind, payload)
	if last := len(c.expected) - 1; last >= 0 && e.pipeline != nil && c.expected[last].pipeline == e.pipeline {
		c.expected[last].count++
		return
	}
	e.count = 1
	c.expected = append(c.expected, e)
}

// call is a caller who waits for one result.
type call struct {
	done  chan struct{}
	reply []byte
	err   error
}

func newCall() *call { return &call{done: make(chan struct{})} }

func (c *call) complete(kind wire.Kind, payload []byte) {
	c.finish(decodeResult(kind, bytes.Clone(payload)))
}

func (c *call) finish(reply []byte, err error) {
	c.reply, c.err = reply, err
	close(c.done)
}

// expectation says who gets the next results: a call, a pipeline, or nobody.
type expectation struct {
	call     *call
	pipeline *Pipeline
	count    int // above 1 only for a pipeline
}

func (e expectation) fail(err error) {
	switch {
	case e.call != nil:
		e.call.finish(nil, err)
	case e.pipeline != nil:
		e.pipeline.fail(e.count, err)
	}
}
