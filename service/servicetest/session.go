package servicetest

import (
	"fmt"
	"strconv"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

// Session is a client of a test's cluster. It times out only by Expire.
type Session struct {
	cluster    *Cluster
	id         service.SessionID
	caller     machine.Caller
	lastStream uint64
}

// Open opens a session, which has its own stream of events.
func (c *Cluster) Open() *Session {
	c.t.Helper()
	return c.open(machine.Caller{})
}

// OpenAs opens a session whose client has authenticated as principal.
func (c *Cluster) OpenAs(principal string) *Session {
	c.t.Helper()
	return c.open(machine.Caller{Name: principal})
}

// OpenLeaderTask opens a session such as a leader task has.
func (c *Cluster) OpenLeaderTask() *Session {
	c.t.Helper()
	return c.open(machine.Caller{LeaderTask: true})
}

func (c *Cluster) open(caller machine.Caller) *Session {
	c.t.Helper()
	c.sessions++
	secret := strconv.Itoa(c.sessions)
	c.entry.Entry.Opens = []*fb.OpenT{{SecretHash: secret, Principal: caller.Name, LeaderTask: caller.LeaderTask, Events: true}}
	c.commit()
	opened, ok := c.replicas.live.machine.SessionBySecret(secret)
	if !ok {
		c.t.Fatal("the cluster has its limit of sessions")
	}
	return &Session{cluster: c, id: opened.ID(), caller: caller}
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

// Query is [Cluster.Query] as this session's principal or leader task.
func (s *Session) Query(q []byte) ([]byte, error) {
	s.cluster.t.Helper()
	return s.cluster.query(s.caller, q)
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
	state, ok := s.cluster.replicas.live.machine.Session(s.id)
	if !ok {
		s.cluster.t.Helper()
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
	state = s.state() // undoing a panic replaces the machine
	if reason, closed := state.Closed(); closed && state.Results().Len() == 0 {
		return nil, fmt.Errorf("the session has ended: %s", reason)
	}
	return decodeResult(state.Results().Bytes())
}
