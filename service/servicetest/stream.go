package servicetest

import (
	"bytes"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/events"
)

// Stream is a session's view of some events.
type Stream struct {
	session *Session
	id      uint64
}

// Take returns the events that have arrived since the last call.
func (s *Stream) Take() [][]byte {
	c := s.session.cluster
	c.t.Helper()
	stream := s.state()
	var taken [][]byte
	read := &fb.StreamPositionT{Stream: s.id}
	for number, event := range stream.After(0) {
		taken, read.Number = append(taken, bytes.Clone(event)), number
	}
	if stream.End() == fb.StreamEndLagged {
		c.t.Fatal("the stream fell past the limit on lag: call Take more often")
	}
	if len(taken) > 0 {
		c.entry.AddBatch(&fb.BatchT{Session: s.session.id, EventsRead: []*fb.StreamPositionT{read}}, nil)
		c.commit()
	}
	return taken
}

func (s *Stream) state() *events.Stream {
	for id, stream := range s.session.state().Streams() {
		if id == s.id {
			return stream
		}
	}
	s.session.cluster.t.Fatal("the session was closed before the stream could open")
	return nil
}
