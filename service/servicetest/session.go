package servicetest

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/events"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

// Session is a client of a test's cluster. It times out only by Expire.
type Session struct {
	cluster    *Cluster
	id         service.SessionID
	lastStream uint64
}

// Open opens a session, which has its own stream of events.
func (c *Cluster) Open() *Session {
	c.t.Helper()
	return c.open(false)
}

// OpenLeaderTask opens a session such as a leader task has.
func (c *Cluster) OpenLeaderTask() *Session {
	c.t.Helper()
	return c.open(true)
}

func (c *Cluster) open(leaderTask bool) *Session {
	c.t.Helper()
	c.sessions++
	secret := strconv.Itoa(c.sessions)
	c.entry.Entry.Opens = []*fb.OpenT{{SecretHash: secret, LeaderTask: leaderTask, Events: true}}
	c.commit()
	opened, ok := c.machine.SessionBySecret(secret)
	if !ok {
		c.t.Fatal("the cluster has its limit of sessions")
	}
	return &Session{cluster: c, id: opened.ID()}
}

// ID is the id by which the service knows the session.
func (s *Session) ID() service.SessionID { return s.id }

// Call sends a message. A rejection is a [*service.Error], as a client's would be.
func (s *Session) Call(msg []byte) ([]byte, error) {
	s.cluster.t.Helper()
	return s.request(wire.Message, msg)
}

// CallWithKey is Call with an idempotency key.
func (s *Session) CallWithKey(key string, msg []byte) ([]byte, error) {
	s.cluster.t.Helper()
	return s.request(wire.KeyedMessage, append(wire.AppendName(nil, key), msg...))
}

// Watch applies msg, unless that is empty, and opens a stream of the topic's later events.
func (s *Session) Watch(topic string, msg []byte) (first []byte, stream *Stream, err error) {
	s.cluster.t.Helper()
	s.lastStream++
	if first, err = s.request(wire.Watch, append(wire.WatchEnvelope(s.lastStream, topic), msg...)); err != nil {
		return nil, nil, err
	}
	return first, &Stream{session: s, id: s.lastStream}, nil
}

// Events returns the session's own stream.
func (s *Session) Events() *Stream { return &Stream{session: s, id: wire.OwnStream} }

// Close ends the session as its client would.
func (s *Session) Close() {
	s.cluster.t.Helper()
	_, _ = s.request(wire.Close, nil) // it fails only if the session has ended already
}

// Expire ends the session as if its client had gone silent.
func (s *Session) Expire() {
	s.cluster.t.Helper()
	s.cluster.entry.Entry.Expired = []uint64{s.id}
	s.cluster.commit()
}

// Closed reports whether the session has ended, and why.
func (s *Session) Closed() (service.CloseReason, bool) {
	s.cluster.t.Helper()
	return s.state().Closed()
}

func (s *Session) state() *machine.Session {
	s.cluster.t.Helper()
	state, ok := s.cluster.machine.Session(s.id)
	if !ok {
		s.cluster.t.Fatalf("session %d is closed and has been forgotten", s.id)
	}
	return state
}

func (s *Session) request(kind wire.Kind, payload []byte) ([]byte, error) {
	s.cluster.t.Helper()
	state := s.state()
	batch := &fb.BatchT{Session: s.id, Offset: state.Received(), ResultsReceived: state.Results().Count()}
	s.cluster.entry.AddBatch(batch, wire.AppendRecord(nil, kind, payload))
	s.cluster.commit()
	if reason, closed := state.Closed(); closed && state.Results().Len() == 0 {
		return nil, fmt.Errorf("the session has ended: %s", reason)
	}
	return decodeResult(state.Results().Bytes())
}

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
