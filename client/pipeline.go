package client

import (
	"context"

	"github.com/lockstep/lockstep/codec/wire"
)

const (
	defaultWindow = 128 << 10

	// maxUnhandled is how many bytes of results may wait for handlers. Beyond it
	// the client stops acknowledging, which fills the outbox and slows the session.
	maxUnhandled = 16 << 20
)

// Pipeline sends messages without waiting for each reply, and allocates nothing
// per message. It is safe for concurrent use, and needs no closing.
type Pipeline struct {
	client *Client
	handle func(reply []byte, err error)
	window uint64

	// Guarded by client.mu.
	sent, handled uint64
	arrived       []byte // result records for the handler
	spare         []byte
	failures      int // results that will never arrive, all after those that have
	failure       error
	running       bool // a goroutine is calling the handler
}

// Pipeline returns a pipeline whose results go to handle: one call for each
// message that Send took, in order, one at a time, on a goroutine of the client's.
// reply is valid during the call. handle must not wait for this client, since
// a handler that falls behind holds the session up.
func (c *Client) Pipeline(handle func(reply []byte, err error), options ...PipelineOption) *Pipeline {
	p := &Pipeline{client: c, handle: handle, window: defaultWindow}
	for _, option := range options {
		option(p)
	}
	return p
}

// Send copies msg into the session's order. It waits only while the window is
// full, the cluster is slowing senders, or there is no leader. Its errors are
// all [ErrNotSent], and the handler is not called for them.
func (p *Pipeline) Send(ctx context.Context, msg []byte) error {
	c := p.client
	if len(msg) > c.maxMessageSize {
		return checkSize("message", len(msg), c.maxMessageSize)
	}
	c.mu.Lock()
	err := c.awaitRoom(ctx, p)
	if err == nil {
		p.sent++
		c.enqueue(wire.Message, msg, expectation{pipeline: p})
	}
	c.mu.Unlock()
	return err
}

// Flush waits until the handler has returned for every message sent so far.
func (p *Pipeline) Flush(ctx context.Context) error {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	for sent := p.sent; p.handled < sent; {
		if err := p.client.awaitChange(ctx); err != nil {
			return failed(ErrOutcomeUnknown, err)
		}
	}
	return nil
}

// deliver queues whole result records for the handler. client.mu is held.
func (p *Pipeline) deliver(records []byte) {
	p.arrived = append(p.arrived, records...)
	p.client.unhandled += len(records)
	p.start()
}

// fail queues count failures for the handler. client.mu is held.
func (p *Pipeline) fail(count int, err error) {
	p.failures, p.failure = p.failures+count, err
	p.start()
}

func (p *Pipeline) start() {
	if !p.running {
		p.running = true
		go p.run()
	}
}

func (p *Pipeline) run() {
	c := p.client
	c.mu.Lock()
	for len(p.arrived) > 0 || p.failures > 0 {
		records, failures, failure := p.arrived, p.failures, p.failure
		p.arrived, p.failures = p.spare, 0
		c.mu.Unlock()

		count := p.handleRecords(records)
		for range failures {
			p.handle(nil, failure)
		}

		c.mu.Lock()
		p.spare = records[:0]
		p.handled += uint64(count + failures)
		if c.unhandled > maxUnhandled {
			c.writer.Notify()
		}
		c.unhandled -= len(records)
		c.announceChange()
	}
	p.running = false
	c.mu.Unlock()
}

func (p *Pipeline) handleRecords(records []byte) (count int) {
	for ; len(records) > 0; count++ {
		kind, payload, size, _ := wire.NextRecord(records, len(records)) // the reader has checked them
		p.handle(decodeResult(kind, payload))
		records = records[size:]
	}
	return count
}
