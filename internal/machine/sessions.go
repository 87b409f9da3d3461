package machine

import (
	"cmp"
	"iter"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/events"
	"github.com/lockstep/lockstep/service"
)

// Session returns the session with this id, open or closed.
func (m *Machine) Session(id service.SessionID) (*Session, bool) { return m.sessions.Get(id) }

// SessionBySecret returns the session whose secret has this hash.
func (m *Machine) SessionBySecret(hash string) (*Session, bool) {
	s, ok := m.bySecret[hash]
	return s, ok
}

// LastSessionID is the id of the latest session ever opened.
func (m *Machine) LastSessionID() service.SessionID { return m.lastSessionID }

// AllSessions yields the sessions, open and closed, in id order.
func (m *Machine) AllSessions() iter.Seq[*Session] {
	return func(yield func(*Session) bool) {
		m.sessions.Scan(func(_ service.SessionID, s *Session) bool { return yield(s) })
	}
}

// open makes a session, unless this is a retry or the table is full.
func (m *Machine) open(request *fb.OpenT) {
	if m.Halted() || m.bySecret[request.SecretHash] != nil || !m.makeRoomForSession() {
		return
	}
	m.lastSessionID++
	s := m.addSession(m.lastSessionID, request.SecretHash)
	s.Caller = Caller{Name: request.Principal, LeaderTask: request.LeaderTask}
	s.maxMessageSize = int(m.limits.MaxMessageSize)
	s.timeout = max(cmp.Or(time.Duration(request.Timeout), m.limits.SessionTimeout), minSessionTimeout)
	if request.Events {
		s.streams[wire.OwnStream] = m.events.NewStream(s.id)
		s.streams[wire.OwnStream].Subscribe(events.Topic{Owner: s.id})
	}
	if !m.run(Step{Name: "OnSessionOpen", Session: s.id}, func() { m.service.opener.OnSessionOpen(m.cluster, s) }) {
		s.closeUnseen(service.ClosedByPanic) // the service never learnt of it, and might have refused it
	}
	m.settle()
}

func (m *Machine) addSession(id service.SessionID, secretHash string) *Session {
	s := &Session{m: m, id: id, secretHash: secretHash, streams: map[uint64]*events.Stream{}}
	m.sessions.Set(id, s)
	m.bySecret[secretHash] = s
	return s
}

// makeRoomForSession gives up the oldest closed session if the table is full.
func (m *Machine) makeRoomForSession() bool {
	if int64(m.sessions.Len()) < m.limits.MaxSessions {
		return true
	}
	for s := range m.AllSessions() {
		if s.closed {
			m.forget(s.id)
			return true
		}
	}
	return false
}

func (m *Machine) expire(id service.SessionID) {
	if s, ok := m.sessions.Get(id); ok && !m.Halted() {
		s.Close(service.ClosedByTimeout)
		m.settle()
	}
}

// reportClose tells the service of the next session that has closed.
func (m *Machine) reportClose() {
	s := m.closing[0]
	m.closing = m.closing[1:]
	m.run(Step{Name: "OnSessionClose", Session: s.id, Data: []byte(s.reason)}, func() { m.service.closer.OnSessionClose(m.cluster, s, s.reason) })
}

func (m *Machine) forget(id service.SessionID) {
	s, ok := m.sessions.Get(id)
	if !ok || !s.closed || m.Halted() {
		return
	}
	for _, stream := range s.streams {
		stream.Discard()
	}
	m.sessions.Delete(id)
	m.closedSessions--
	delete(m.bySecret, s.secretHash)
	m.touch(s)
}
