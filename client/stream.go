package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/internal/signal"
)

// Stream is a sequence of events, each exactly once and in order. Unread events
// never hold up replies: a stream that falls too far behind ends with [ErrLagged].
type Stream struct {
	client *Client
	id     uint64
	ready  signal.Signal

	// Guarded by client.mu.
	unread   []eventBatch
	received uint64 // the number of the last event in unread
	read     uint64 // the number of the last event of a batch that Next has finished
	listed   bool   // in client.readStreams
	err      error  // follows unread
	released bool   // the cluster has been told to drop the stream
}

type eventBatch struct {
	records []byte
	last    uint64
	size    int // of the events that Next has returned
}

// Watch applies msg, returns its reply, and opens a stream of exactly the
// events published to topic after it. So a reply that holds the current state
// and the stream together miss nothing and repeat nothing. If the service
// rejects msg there is no stream. An empty msg is not sent to the service.
func (c *Client) Watch(ctx context.Context, topic string, msg []byte) (first []byte, stream *Stream, err error) {
	if err := cmp.Or(checkSize("topic", len(topic), wire.MaxNameSize), checkSize("message", len(msg), c.maxMessageSize)); err != nil {
		return nil, nil, err
	}
	c.mu.Lock()
	c.lastStream++
	stream = c.newStream(c.lastStream)
	c.mu.Unlock()

	first, err = c.request(ctx, wire.Watch, append(wire.WatchEnvelope(stream.id, topic), msg...))
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		stream.released = stream.released || !errors.Is(err, ErrOutcomeUnknown) // it was never opened
		stream.release()
		return nil, nil, err
	}
	return first, stream, nil
}

// Events returns the session's own stream: what the service passes to
// Session.Send, and the topics to which it subscribes the session. It exists
// from the moment that the session opens, if the client dialled [WithEvents].
func (c *Client) Events() *Stream { return c.events }

func (c *Client) newStream(id uint64) *Stream {
	s := &Stream{client: c, id: id, ready: signal.New()}
	c.streams[id] = s
	return s
}

// Next waits for the next event, which the caller may keep. If ctx ends first
// the stream is unharmed. After the last event it returns [ErrLagged],
// [ErrUnsubscribed], [ErrClosed] or the client's Err.
func (s *Stream) Next(ctx context.Context) ([]byte, error) {
	for ctx.Err() == nil {
		if event, ok, err := s.take(); ok {
			return event, err
		}
		select {
		case <-s.ready:
		case <-ctx.Done():
		}
	}
	return nil, dial.Ended(ctx)
}

func (s *Stream) take() (event []byte, ok bool, err error) {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	if len(s.unread) == 0 && s.err == nil {
		return nil, false, nil
	}
	s.ready.Notify() // another goroutine may be waiting in Next
	if len(s.unread) == 0 {
		return nil, true, s.err
	}
	batch := &s.unread[0]
	_, event, batch.records, _ = wire.CutRecord(batch.records) // receive has checked them
	batch.size += wire.EventSize(event)
	if len(batch.records) == 0 {
		s.read = batch.last
		s.client.noteRead(s, batch.size)
		*batch, s.unread = eventBatch{}, s.unread[1:]
	}
	return event, true, nil
}

// Close drops the unread events and stops the later ones.
func (s *Stream) Close() {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	s.unread = nil
	s.finish(ErrClosed)
	s.release()
}

// receive takes an Events frame. client.mu is held.
func (s *Stream) receive(header *fb.EventsT, body []byte) error {
	for rest := body; len(rest) > 0; {
		var err error
		if _, _, rest, err = wire.CutRecord(rest); err != nil {
			return err
		}
	}
	if len(body) > 0 {
		s.unread = append(s.unread, eventBatch{records: bytes.Clone(body), last: header.Last})
		s.received = header.Last
		s.ready.Notify()
	}
	switch header.End {
	case fb.StreamEndOpen:
		return nil
	case fb.StreamEndLagged:
		s.finish(ErrLagged)
	default:
		s.finish(ErrUnsubscribed)
	}
	s.release()
	return nil
}

// finish sets the error that follows the unread events. client.mu is held.
func (s *Stream) finish(err error) {
	s.err = cmp.Or(s.err, err)
	s.ready.Notify()
}

// release lets the cluster drop the stream. client.mu is held.
func (s *Stream) release() {
	delete(s.client.streams, s.id)
	if !s.released && s.client.stopped == nil {
		s.client.enqueue(wire.Unwatch, binary.AppendUvarint(nil, s.id), expectation{})
	}
	s.released = true
}
