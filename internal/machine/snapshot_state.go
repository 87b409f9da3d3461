package machine

import (
	"maps"
	"slices"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/fields"
	"github.com/lockstep/lockstep/internal/outbox"
	"github.com/lockstep/lockstep/service"
)

// Each save function here is followed by the load function that mirrors it.

func (m *Machine) counters() []*uint64 {
	return []*uint64{&m.epoch.Term, &m.epoch.Counter, &m.sequence, &m.logBytes, &m.entries, &m.hash, &m.position, &m.lastID, &m.lastSessionID}
}

func (m *Machine) saveCore(w *fields.Writer) {
	for _, counter := range m.counters() {
		w.Uint(*counter)
	}
	for _, limit := range m.limits.inSnapshotOrder() {
		w.Uint(uint64(*limit))
	}
	w.String(m.roster)
	w.String(m.catalog)
	w.Bool(m.suspended)
	w.String(m.clusterID)
	w.Uint(uint64(m.version))
	w.Time(m.now)
	generator, _ := m.generator.MarshalBinary() // it does not fail
	w.Bytes(generator)
	w.Count(m.sessions.Len())
	for s := range m.AllSessions() {
		s.save(w)
	}
	w.Count(len(m.parked))
	for _, id := range m.parked {
		w.Uint(id)
	}
	w.Count(len(m.closing)) // none, unless the machine has halted
	for _, s := range m.closing {
		w.Uint(s.id)
	}
}

func (m *Machine) loadCore(r *fields.Reader) {
	for _, counter := range m.counters() {
		*counter = r.Uint()
	}
	var limits Limits
	for _, limit := range limits.inSnapshotOrder() {
		*limit = int64(r.Uint())
	}
	r.Require(!m.Started() || limits.Check() == nil, "a limit is out of range")
	m.setLimits(limits)
	m.roster, m.catalog, m.suspended = r.String(), r.String(), r.Bool()
	m.clusterID, m.version, m.now = r.String(), uint32(r.Uint()), r.Time()
	r.Require(m.generator.UnmarshalBinary(r.Bytes()) == nil, "the generator's state is wrong")
	for range r.Items() {
		m.loadSession(r)
	}
	for range r.Items() {
		m.parked = append(m.parked, r.Uint())
	}
	for range r.Items() {
		if s, ok := m.sessions.Get(r.Uint()); ok {
			m.closing = append(m.closing, s)
		}
	}
	m.audit.resume(m.checkpoint())
}

func (s *Session) save(w *fields.Writer) {
	w.Uint(s.id)
	w.String(s.secretHash)
	s.Caller.save(w)
	w.Uint(uint64(s.timeout))
	w.Uint(uint64(s.maxMessageSize))
	w.Uint(s.inbox.Start())
	w.Bytes(s.inbox.Held())
	s.results.Save(w)
	w.Bool(s.stalled)
	w.Bool(s.parked)
	w.Bool(s.closed)
	w.String(string(s.reason))
	w.Count(len(s.streams))
	for _, id := range slices.Sorted(maps.Keys(s.streams)) {
		w.Uint(id)
		s.streams[id].Save(w)
	}
}

func (m *Machine) loadSession(r *fields.Reader) {
	s := m.addSession(r.Uint(), r.String())
	s.Caller = loadCaller(r)
	s.timeout, s.maxMessageSize = time.Duration(r.Uint()), int(min(r.Uint(), maxMessageCeiling))
	s.inbox, s.results = outbox.NewInbox(r.Uint(), r.Bytes()), outbox.LoadResults(r)
	r.Require(s.inbox.End() >= s.inbox.Start(), "a session's offset overflows")
	s.stalled, s.parked, s.closed, s.reason = r.Bool(), r.Bool(), r.Bool(), service.CloseReason(r.String())
	if s.closed {
		m.closedSessions++
	}
	for range r.Items() {
		id := r.Uint()
		s.streams[id] = m.events.LoadStream(s.id, r)
	}
}

func (c Caller) save(w *fields.Writer) {
	w.String(c.Name)
	w.Bool(c.LeaderTask)
}

func loadCaller(r *fields.Reader) Caller { return Caller{Name: r.String(), LeaderTask: r.Bool()} }

func (t *keyTable) freeze() func(*fields.Writer) {
	byAge := t.byAge
	return func(w *fields.Writer) {
		w.Count(len(byAge))
		for _, r := range byAge {
			r.id.caller.save(w)
			w.String(r.id.key)
			w.Uint(r.messageHash)
			w.Time(r.expires)
			w.Uint(uint64(r.result.kind))
			w.Bytes(r.result.payload)
		}
	}
}

func (t *keyTable) load(r *fields.Reader) {
	for range r.Items() {
		t.add(&keyedResult{
			id:          keyID{caller: loadCaller(r), key: r.String()},
			messageHash: r.Uint(),
			expires:     r.Time(),
			result:      result{kind: wire.Kind(r.Uint()), payload: r.Bytes()},
		})
	}
}
