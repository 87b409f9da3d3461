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
	"github.com/lockstep/lockstep/internal/timerqueue"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

// MaxTimersPerEntry caps the timers that one entry fires, so that a backlog
// leaves room for acknowledgements, queries and snapshots.
const MaxTimersPerEntry = 4096

// Controls are how a machine's owner runs it. They may change between entries,
// and are not in a snapshot.
type Controls struct {
	// Replaying silences the service's logger.
	Replaying bool
	// Skip lists, in order, the positions whose callbacks are left out.
	Skip []uint64
	// Until, if not 0, is the last position to run. The rest of its entry is
	// dropped, so the machine is then good only for a snapshot.
	Until uint64
	// Running holds the position of the log callback in progress, or else 0.
	// It may point at memory that outlives the process. It must not be nil.
	Running *uint64
	// Trace, if set, is told of each log callback and each output.
	Trace func(Step)
}

// Machine is one replica's state: the service and all that Lockstep keeps for it.
type Machine struct {
	Controls

	service hooks
	cluster *cluster
	log     zerolog.Logger

	// Replicated state. All of it is in a snapshot.
	epoch          Epoch
	sequence       uint64 // of the last entry accepted in epoch
	logBytes       uint64
	entries        uint64 // accepted
	hash           uint64 // of all outputs
	roster         string
	catalog        string
	suspended      bool
	clusterID      string
	version        uint32
	limits         Limits
	now            time.Time
	position       uint64
	lastID         uint64
	generator      rand.PCG
	timers         *timerqueue.Manager
	events         *events.Hub
	keys           keyTable
	lastSessionID  service.SessionID
	sessions       btree.Map[service.SessionID, *Session] // open and closed
	closedSessions int                                    // among them
	bySecret       map[string]*Session
	parked         []service.SessionID // have requests that wait for timers to drain
	closing        []*Session          // closed, and not yet reported to the service

	// Empty or unused between entries.
	timerBudget int
	callback    string // the name of the last one begun
	nextSkip    uint64 // 0 if there is none
	outputs     []byte // not yet in hash

	audit    auditor
	verifyAt uint64 // the last entry that asked for a hash of the state

	touched []*Session // have news for their clients; see TakeTouched
}

// New returns the machine of an empty log, around a fresh service.
func New(s service.ClusteredService, log zerolog.Logger) (*Machine, error) {
	hooks, err := findHooks(s)
	if err != nil {
		return nil, err
	}
	m := &Machine{
		Running:  new(uint64),
		service:  hooks,
		log:      log,
		now:      time.Unix(0, 0).UTC(),
		timers:   timerqueue.NewManager(),
		keys:     keyTable{results: map[keyID]*keyedResult{}},
		bySecret: map[string]*Session{},
	}
	m.cluster = &cluster{m: m, random: rand.New(&m.generator), scheduler: scheduler{m: m}}
	m.events = events.NewHub(func(id service.SessionID) {
		if s, ok := m.sessions.Get(id); ok {
			m.touch(s)
		}
	})
	return m, nil
}

// Apply runs one log entry, unless it is fenced off. After a [*Panic] the machine
// is half changed and must be dropped. Any other error means that this machine
// cannot run the log, and nothing has changed.
func (m *Machine) Apply(data []byte) (accepted bool, err error) {
	entry, body, err := wire.DecodeEntry(data)
	if err != nil || !m.follows(entry) {
		return false, err
	}
	if err := m.checkRunnable(entry); err != nil {
		return false, err
	}
	defer m.catchPanic(&err)
	m.audit.compare(entry)
	m.sequence = entry.Sequence
	m.entries++
	m.logBytes += uint64(len(data)) + entryOverhead
	m.findNextSkip()
	before := m.position
	m.runEntry(entry, body)
	m.sealOutputs(m.position > before)
	return true, nil
}

func (m *Machine) runEntry(entry *fb.EntryT, body []byte) {
	m.advanceTime(entry)
	if entry.Marker != nil {
		m.openEpoch(entry)
	}
	for _, command := range entry.Commands {
		m.obey(command)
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
}

// advanceTime moves to the entry's time. Time stands still while a backlog of
// timers drains, or a service that schedules them faster than they fire would
// never see a message again.
func (m *Machine) advanceTime(entry *fb.EntryT) {
	m.timerBudget = MaxTimersPerEntry
	if m.timers.Due() || m.suspended {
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
	for !m.Halted() {
		switch {
		case len(m.closing) > 0:
			m.reportClose()
		case m.timers.Due() && m.timerBudget > 0:
			m.timerBudget--
			m.timers.Fire(func(t timers.Timer) {
				m.run(Step{Name: "OnTimerEvent", Timer: t.ID, Deadline: t.Deadline, Data: t.Payload}, func() { m.service.OnTimerEvent(m.cluster, t) })
			})
		default:
			return
		}
	}
}
