package machine

import (
	"bytes"
	"fmt"
	"io"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/fields"
	"github.com/lockstep/lockstep/internal/timerqueue"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

// A machine's snapshot is three streams of package snapshot, back to back:
//
//  1. the core: counters, limits and sessions, under the version of the rules;
//  2. the tables that can be large: timers, events and idempotency keys;
//  3. the service's own, under the service version.
//
// The core is encoded when the state is captured. The tables are captured by
// sharing, and encoded later.

// Capture is a machine's state at one moment.
type Capture struct {
	// Frozen means that the machine may go on while Write runs.
	// If not, it must be left alone until Write has returned.
	Frozen bool

	core    bytes.Buffer
	tables  []func(*fields.Writer)
	version uint32
	service func(*snapshot.Writer) error
}

// Capture begins a snapshot.
func (m *Machine) Capture() *Capture {
	c := &Capture{
		version: m.version,
		tables:  []func(*fields.Writer){m.timers.Freeze(), m.events.Freeze(), m.keys.freeze()},
	}
	_ = writeSection(&c.core, m.saveCore) // a bytes.Buffer does not fail

	name, write := "OnTakeSnapshot", m.service.OnTakeSnapshot
	if m.service.freezer != nil {
		name, c.Frozen = "the function that Freeze returned", true
		if err := m.attempt("Freeze", func() error { write = m.service.freezer.Freeze(); return nil }); err != nil {
			c.service = func(*snapshot.Writer) error { return err }
			return c
		}
	}
	c.service = func(w *snapshot.Writer) error { return m.attempt(name, func() error { return write(w) }) }
	return c
}

// Write writes the snapshot. Call it once.
func (c *Capture) Write(out io.Writer) error {
	if _, err := c.core.WriteTo(out); err != nil {
		return err
	}
	if err := writeSection(out, c.tables...); err != nil {
		return err
	}
	w := snapshot.NewWriter(out, c.version)
	if err := c.service(w); err != nil {
		return err
	}
	return w.Close()
}

func writeSection(out io.Writer, parts ...func(*fields.Writer)) error {
	section := snapshot.NewWriter(out, Rules)
	w := fields.NewWriter(section)
	for _, write := range parts {
		write(w)
	}
	return section.Close()
}

// Load returns the machine in a snapshot, around a fresh service.
func Load(s service.ClusteredService, log zerolog.Logger, in io.Reader) (*Machine, error) {
	m, err := New(s, log)
	if err != nil {
		return nil, err
	}
	if err := readSection(in, m.loadCore); err != nil {
		return nil, err
	}
	if err := readSection(in, m.loadTables); err != nil {
		return nil, err
	}
	if err := m.loadService(in); err != nil {
		return nil, err
	}
	return m, nil
}

func readSection(in io.Reader, load func(*fields.Reader)) error {
	section, err := snapshot.NewReader(in)
	if err != nil {
		return err
	}
	if section.Version() != Rules {
		return fmt.Errorf("the snapshot follows version %d of Lockstep's rules and this binary has version %d: use a newer binary", section.Version(), Rules)
	}
	r := fields.NewReader(section)
	load(r)
	r.RequireEnd()
	return r.Err()
}

func (m *Machine) loadTables(r *fields.Reader) {
	m.timers = timerqueue.Load(r)
	m.events.Load(r)
	m.keys.load(r)
}

func (m *Machine) loadService(in io.Reader) error {
	r, err := snapshot.NewReader(in)
	if err != nil {
		return err
	}
	if m.Started() {
		if err := m.service.checkVersion(m.version); err != nil {
			return err
		}
		err = m.attempt("OnLoadSnapshot", func() error { return m.service.OnLoadSnapshot(r) })
	}
	// Damage is the cause even if the service hid it, or stopped reading before it.
	if _, damage := io.Copy(io.Discard, r); damage != nil {
		return damage
	}
	return err
}
