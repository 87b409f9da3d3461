package client

import (
	"context"
	"runtime"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
)

// An acknowledgement rides with the next request. Alone it would cost a log
// entry, so it waits until it covers ackSize bytes or ackInterval has passed.
const (
	ackSize     = 128 << 10
	ackInterval = 250 * time.Millisecond
)

// write sends requests and acknowledgements until ctx ends or the link fails.
func (c *Client) write(ctx context.Context, l link) {
	ticker := time.NewTicker(ackInterval)
	defer ticker.Stop()
	var frames wire.Frames
	for ackDue := false; ; {
		for c.nextFrame(&frames, ackDue) {
			if l.Flush(&frames) != nil {
				return
			}
			ackDue = false
		}
		select {
		case <-c.writer:
			if ackDue = false; c.crowded.Load() {
				runtime.Gosched() // the first of them woke this goroutine, and each would get a frame of its own
			}
		case <-ticker.C:
			ackDue = true
		case <-ctx.Done():
			return
		}
	}
}

// nextFrame adds a frame, and reports whether there was anything to send.
func (c *Client) nextFrame(frames *wire.Frames, ackDue bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := c.sendable()
	if owed := c.owedAck(); size == 0 && owed < ackSize && (owed == 0 || !ackDue) {
		return false
	}
	c.acked, c.reack = c.ackable(), false
	header := &fb.RequestsT{Offset: c.sent, ResultsReceived: c.acked.count}
	for _, s := range c.readStreams {
		s.listed = false
		header.EventsRead = append(header.EventsRead, &fb.StreamPositionT{Stream: s.id, Number: s.read})
	}
	c.readStreams, c.readSize = nil, 0
	c.requests.CopyTo(frames.Reserve(header, size), c.sent)
	c.sent += uint64(size)
	return true
}

// sendable is the size of the next frame's body.
func (c *Client) sendable() int {
	return int(min(max(c.credit, c.sent), c.requests.End(), c.sent+wire.MaxChunkSize) - c.sent)
}

func (c *Client) ackable() progress {
	if c.unhandled > maxUnhandled {
		return c.acked
	}
	return c.answered
}

// owedAck is about how much an acknowledgement would let the cluster free.
func (c *Client) owedAck() uint64 {
	if c.reack {
		return ackSize
	}
	return c.ackable().bytes - c.acked.bytes + uint64(c.readSize+len(c.readStreams))
}

// noteRead owes an acknowledgement for size bytes of a stream. c.mu is held.
func (c *Client) noteRead(s *Stream, size int) {
	if !s.listed {
		s.listed = true
		c.readStreams = append(c.readStreams, s)
	}
	if c.readSize += size; c.readSize >= ackSize {
		c.writer.Notify()
	}
}
