package machine

import (
	"fmt"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/events"
	"github.com/lockstep/lockstep/service"
)

// receive takes a batch's acknowledgements, and those of its request bytes that
// continue the session's stream. Resent bytes are skipped, which makes each
// message apply once; a batch after a gap is ignored, which keeps them in order.
func (m *Machine) receive(batch *fb.BatchT, requests []byte) {
	s, ok := m.sessions.Get(batch.Session)
	if !ok {
		return
	}
	s.results.Acknowledge(batch.ResultsReceived)
	for _, position := range batch.EventsRead {
		if stream := s.streams[position.Stream]; stream != nil {
			stream.MarkRead(position.Number)
		}
	}
	if received := s.Received(); batch.Offset <= received {
		m.consume(s, requests[min(received-batch.Offset, uint64(len(requests))):])
	} else {
		m.consume(s, nil)
	}
}

// resumeParked applies the requests that waited for timers to drain.
func (m *Machine) resumeParked() {
	for len(m.parked) > 0 && !m.timers.Due() {
		s, ok := m.sessions.Get(m.parked[0])
		m.parked = m.parked[1:]
		if ok {
			s.parked = false
			m.consume(s, nil)
		}
	}
}

// consume applies the requests in the inbox and then in fresh, as far as it can,
// and leaves the rest in the inbox.
func (m *Machine) consume(s *Session, fresh []byte) {
	if s.closed || len(fresh) == 0 && !s.stalled {
		return
	}
	m.touch(s)
	if err := s.inbox.Consume(fresh, func(data []byte) (int, error) { return m.applyRecords(s, data) }); err != nil {
		s.Close(service.ClosedForBadInput)
	} else if len(s.inbox.Held()) > s.maxMessageSize+wire.MaxEnvelopeSize+2*wire.MaxWindow {
		s.Close(service.ClosedForOverrun)
	}
	m.settle()
}

// applyRecords applies whole records from the start of data, and returns the bytes used.
func (m *Machine) applyRecords(s *Session, data []byte) (used int, err error) {
	s.stalled = false
	defer s.results.EndBatch()
	defer m.hashResults(s, s.results.End())
	for used < len(data) && !s.closed && !m.mustWait(s) && !m.Halted() {
		kind, payload, size, err := wire.NextRecord(data[used:], s.maxMessageSize+wire.MaxEnvelopeSize)
		if size == 0 {
			return used, err
		}
		var r result
		if kind == wire.Message {
			r = m.deliver(s, payload)
		} else if r, err = m.applyOther(s, kind, payload); err != nil {
			return used, err
		}
		s.results.Add(r.kind, r.payload)
		used += size
		if m.Trace != nil && kind != wire.Close && kind != wire.Unwatch { // no caller sees those results
			m.traceResult(s, r)
		}
		if len(m.closing) > 0 || m.timers.Due() {
			m.settle()
		}
	}
	return used, nil
}

// mustWait stalls a session whose next request would overtake a due timer, or
// add to a full outbox. The next entry or an acknowledgement resumes it.
func (m *Machine) mustWait(s *Session) bool {
	if m.timers.Due() && !s.parked {
		s.parked = true
		m.parked = append(m.parked, s.id)
	}
	s.stalled = s.parked || int64(s.results.Len()) >= m.limits.MaxOutboxSize
	return s.stalled
}

// applyOther applies a request that is not a plain message.
func (m *Machine) applyOther(s *Session, kind wire.Kind, payload []byte) (result, error) {
	switch kind {
	case wire.KeyedMessage:
		key, msg, err := wire.CutName(payload)
		if err != nil {
			return result{}, err
		}
		return m.deliverOnce(s, key, msg), nil
	case wire.Watch:
		return m.watch(s, payload)
	case wire.Unwatch:
		id, _, err := wire.CutVarint(payload)
		if stream := s.streams[id]; err == nil && stream != nil {
			stream.Discard()
			delete(s.streams, id)
		}
		return result{}, err
	case wire.Close:
		s.Close(service.ClosedByClient)
		return result{}, nil
	default:
		return result{}, wire.ErrBadRecord
	}
}

// deliver passes a message to the service.
func (m *Machine) deliver(s *Session, msg []byte) result {
	if len(msg) > s.maxMessageSize {
		return refusal(fmt.Sprintf("a message of %d bytes is past the limit of %d", len(msg), s.maxMessageSize))
	}
	// This is [Machine.run] spelt out, which saves a closure for each message.
	const name = "OnSessionMessage"
	if m.Trace != nil {
		m.traceCall(Step{Name: name, Session: s.id, Data: msg})
	}
	if !m.begin(name) {
		return failure(errUndone)
	}
	r := m.resultOf(m.service.OnSessionMessage(m.cluster, s, msg))
	m.end()
	return r
}

// watch applies a message and opens a stream in one step, so that the stream
// holds exactly the events that the reply does not reflect.
func (m *Machine) watch(s *Session, payload []byte) (result, error) {
	id, payload, err := wire.CutVarint(payload)
	if err != nil || id == wire.OwnStream || s.streams[id] != nil {
		return result{}, wire.ErrBadRecord
	}
	topic, msg, err := wire.CutName(payload)
	if err != nil {
		return result{}, err
	}
	if int64(len(s.streams)) >= m.limits.MaxStreams {
		return refusal(fmt.Sprintf("the session has its limit of %d streams: close one first", m.limits.MaxStreams)), nil
	}
	r := failure(errUndone)
	m.run(Step{Name: "OnWatch", Session: s.id, Data: []byte(topic)}, func() {
		r = m.resultOf(nil, m.service.watchGuard.OnWatch(m.cluster, s, topic))
	})
	if r.kind == wire.Reply && len(msg) > 0 && !m.Halted() {
		r = m.deliver(s, msg)
	}
	if r.kind == wire.Reply && !s.closed {
		s.streams[id] = m.events.NewStream(s.id)
		s.streams[id].Subscribe(events.Topic{Name: topic})
	}
	return r, nil
}
