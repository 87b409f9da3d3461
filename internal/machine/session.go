package machine

import (
	"iter"
	"maps"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/events"
	"github.com/lockstep/lockstep/internal/outbox"
	"github.com/lockstep/lockstep/internal/sealed"
	"github.com/lockstep/lockstep/service"
)

// maxReasonSize limits the text of a close reason. The rest is cut off.
const maxReasonSize = 1024

// Caller implements [service.Caller].
type Caller struct {
	sealed.Mark

	Name       string
	LeaderTask bool
}

// Principal implements [service.Caller].
func (c Caller) Principal() string { return c.Name }

// IsLeaderTask implements [service.Caller].
func (c Caller) IsLeaderTask() bool { return c.LeaderTask }

// Session implements [service.Session]. A closed one stays in the table until it
// is forgotten, so that its client can still collect its last output.
type Session struct {
	Caller

	m          *Machine
	id         service.SessionID
	secretHash string
	timeout    time.Duration
	// maxMessageSize is fixed at open, because the client checks against it.
	maxMessageSize int

	inbox   outbox.Inbox // requests that are in the log and not yet applied
	results outbox.Results
	streams map[uint64]*events.Stream
	stalled bool // inbox waits for timers to drain or for room in results
	parked  bool // listed in Machine.parked
	closed  bool
	reason  service.CloseReason

	touched bool // listed in Machine.touched
}

// ID implements [service.Session].
func (s *Session) ID() service.SessionID { return s.id }

// Send implements [service.Session].
func (s *Session) Send(event []byte) {
	s.m.emit(Step{Kind: Sent, Session: s.id, Data: event})
	s.m.events.Publish(events.Topic{Owner: s.id}, event)
}

// Subscribe implements [service.Session].
func (s *Session) Subscribe(topic string) {
	s.m.emit(Step{Kind: Subscribed, Session: s.id, Name: topic})
	if own := s.streams[wire.OwnStream]; own != nil && !s.closed {
		own.Subscribe(events.Topic{Name: topic})
	}
}

// Unsubscribe implements [service.Session].
func (s *Session) Unsubscribe(topic string) {
	s.m.emit(Step{Kind: Unsubscribed, Session: s.id, Name: topic})
	for id, stream := range s.streams {
		if stream.Unsubscribe(events.Topic{Name: topic}) && id != wire.OwnStream {
			stream.Finish()
		}
	}
}

// SetTimeout implements [service.Session].
func (s *Session) SetTimeout(d time.Duration) {
	if !s.closed {
		s.timeout = max(d, minSessionTimeout)
		s.m.emit(Step{Kind: TimeoutSet, Session: s.id, Name: s.timeout.String()})
	}
}

// Close implements [service.Session].
func (s *Session) Close(reason service.CloseReason) {
	if !s.closed {
		s.closeUnseen(reason)
		s.m.closing = append(s.m.closing, s)
	}
}

// closeUnseen ends the session without telling the service.
func (s *Session) closeUnseen(reason service.CloseReason) {
	if !s.closed {
		s.m.closedSessions++
	}
	s.closed, s.reason = true, reason[:min(len(reason), maxReasonSize)]
	s.m.emit(Step{Kind: Closed, Session: s.id, Name: string(s.reason)})
	for _, stream := range s.streams {
		stream.UnsubscribeAll()
	}
	s.m.touch(s)
}

// Closed reports whether the session has ended, and why.
func (s *Session) Closed() (service.CloseReason, bool) { return s.reason, s.closed }

// Timeout is how long the client may be silent.
func (s *Session) Timeout() time.Duration { return s.timeout }

// MaxMessageSize is the limit on this session's messages.
func (s *Session) MaxMessageSize() int { return s.maxMessageSize }

// Received is the offset of the first request byte that is not in the log.
func (s *Session) Received() uint64 { return s.inbox.End() }

// CreditBase is the offset from which the session's window counts. It stops
// rising while requests wait, which is what slows the sender.
func (s *Session) CreditBase() uint64 {
	if s.stalled {
		return s.inbox.Start()
	}
	return s.inbox.End()
}

// Results is the result records that the client has not acknowledged. It is read-only.
func (s *Session) Results() *outbox.Results { return &s.results }

// Streams yields the session's event streams and their ids, in no order. They are read-only.
func (s *Session) Streams() iter.Seq2[uint64, *events.Stream] { return maps.All(s.streams) }
