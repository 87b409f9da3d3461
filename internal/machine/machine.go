// Package machine turns log entries into state and outputs. It has no goroutine,
// clock, disk or socket, so the same entries give the same machine everywhere.
// It is not safe for concurrent use.
package machine

import (
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"
	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/events"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

// MaxTimersPerEntry caps the timers that one entry fires, so that a backlog
// leaves room for acknowledgements, queries and snapshots.
const MaxTimersPerEntry = 4096

// Machine is one replica's state: the service and all that Lockstep keeps for it.
type Machine struct {
	// Replaying silences the service's logger.
	Replaying bool
	// Panics counts the callbacks that have panicked since this machine was made.
	Panics int

	service hooks
	cluster *cluster
	log     zerolog.Logger

	// Replicated state. All of it is in a snapshot.
	epoch         Epoch
	sequence      uint64 // of the last entry accepted in epoch
	logBytes      uint64
	clusterID     string
	version       uint32
	limits        Limits
	now           time.Time
	position      uint64
	lastID        uint64
	generator     rand.PCG
	timers        *timers.Manager
	events        *events.Hub
	keys          keyTable
	lastSessionID service.SessionID
	sessions      btree.Map[service.SessionID, *Session] // open and closed
	bySecret      map[string]*Session
	parked        []service.SessionID // have requests that wait for timers to drain

	// Empty or unused between entries.
	closing     []*Session // closed, and not yet reported to the service
	timerBudget int

	touched []*Session // have news for their clients; see TakeTouched
}

// New returns the machine of an empty log, around a fresh service.
func New(s service.ClusteredService, log zerolog.Logger) (*Machine, error) {
	hooks, err := findHooks(s)
	if err != nil {
		return nil, err
	}
	m := &Machine{
		service:  hooks,
		log:      log,
		now:      time.Unix(0, 0).UTC(),
		timers:   timers.NewManager(),
		keys:     keyTable{results: map[keyID]*keyedResult{}},
		bySecret: map[string]*Session{},
	}
	m.cluster = &cluster{view: view{m: m}, random: rand.New(&m.generator)}
	m.events = events.NewHub(func(id service.SessionID) {
		if s, ok := m.sessions.Get(id); ok {
			m.touch(s)
		}
	})
	return m, nil
}

// Apply runs one log entry, unless it is fenced off. An error means that this
// binary cannot run the log, and nothing has changed.
func (m *Machine) Apply(data []byte) (accepted bool, err error) {
	entry, body, err := wire.DecodeEntry(data)
	if err != nil || !m.follows(entry) {
		return false, err
	}
	if entry.Marker != nil {
		if err := m.checkMarker(entry.Marker); err != nil {
			return false, err
		}
	}
	m.sequence = entry.Sequence
	m.logBytes += uint64(len(data)) + entryOverhead
	m.advanceTime(entry)
	if entry.Marker != nil {
		m.openEpoch(entry)
	}
	m.settle()
	m.resumeParked()
	for _, open := range entry.Opens {
		m.open(open)
	}
	for _, batch := range entry.Batches {
		m.receive(batch, body[:batch.Length])
		body = body[batch.Length:]
	}
	for _, id := range entry.Expired {
		m.expire(id)
	}
	for _, id := range entry.Forgotten {
		m.forget(id)
	}
	m.events.Settle()
	return true, nil
}

// advanceTime moves to the entry's time. Time stands still while a backlog of
// timers drains, or a service that schedules them faster than they fire would
// never see a message again.
func (m *Machine) advanceTime(entry *fb.EntryT) {
	m.timerBudget = MaxTimersPerEntry
	if m.timers.Due() {
		return
	}
	if stamp := time.Unix(0, entry.Time).UTC(); stamp.After(m.now) {
		m.now = stamp
	}
	m.timers.Advance(m.now)
	m.keys.expire(m.now)
}

// settle runs the callbacks that the last one has made due.
func (m *Machine) settle() {
	for {
		switch {
		case len(m.closing) > 0:
			m.reportClose()
		case m.timers.Due() && m.timerBudget > 0:
			m.timerBudget--
			m.timers.Fire(func(t timers.Timer) {
				m.run("OnTimerEvent", func() { m.service.OnTimerEvent(m.cluster, t) })
			})
		default:
			return
		}
	}
}
