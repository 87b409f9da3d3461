package machine_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

var origin = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// driver plays the leader for a machine that runs a testservice.Script.
type driver struct {
	t      rapid.TB
	m      *machine.Machine
	script *testservice.Script
	limits machine.Limits

	entry    *wire.EntryBuilder
	epoch    machine.Epoch
	sequence uint64
	now      time.Time
	log      [][]byte
	sent     map[service.SessionID]uint64
	read     map[service.SessionID]uint64
}

func newDriver(t rapid.TB, limits machine.Limits) *driver {
	d := &driver{
		t: t, script: &testservice.Script{}, limits: limits.WithDefaults(), entry: wire.NewEntryBuilder(), now: origin,
		sent: map[service.SessionID]uint64{}, read: map[service.SessionID]uint64{},
	}
	var err error
	if d.m, err = machine.New(d.script, zerolog.Nop()); err != nil {
		t.Fatal(err)
	}
	d.mark(machine.Epoch{Term: 1, Counter: 1})
	return d
}

func (d *driver) marker() *fb.MarkerT {
	return &fb.MarkerT{Rules: machine.Rules, ServiceVersion: 1, Limits: d.limits.Wire(), ClusterId: "test", Seed: 42}
}

func (d *driver) mark(epoch machine.Epoch) bool {
	d.epoch, d.sequence, d.entry.Entry.Marker = epoch, 0, d.marker()
	return d.commit()
}

// finish returns the next entry without applying it.
func (d *driver) finish() []byte {
	table := &d.entry.Entry
	table.Term, table.Counter, table.Sequence, table.Time = d.epoch.Term, d.epoch.Counter, d.sequence, d.now.UnixNano()
	d.sequence++
	return bytes.Clone(d.entry.Finish())
}

func (d *driver) apply(entry []byte) bool {
	d.t.Helper()
	d.log = append(d.log, entry)
	accepted, err := d.m.Apply(entry)
	if panicked, ok := errors.AsType[*machine.Panic](err); ok {
		log, skip := d.log, append(slices.Clone(d.m.Skip), panicked.Position)
		d.log, d.script = nil, &testservice.Script{}
		d.m, _ = machine.New(d.script, zerolog.Nop())
		d.m.Skip = skip
		for _, entry := range log {
			accepted, err = d.apply(entry), nil
		}
	}
	if err != nil {
		d.t.Fatal(err)
	}
	return accepted
}

func (d *driver) commit() bool { return d.apply(d.finish()) }

func (d *driver) advance(by time.Duration) {
	d.now = d.now.Add(by)
	d.commit()
}

// open returns 0 if the session was refused.
func (d *driver) open(request fb.OpenT) service.SessionID {
	if request.SecretHash == "" {
		request.SecretHash = fmt.Sprint(len(d.log))
	}
	d.entry.Entry.Opens = []*fb.OpenT{&request}
	d.commit()
	if s, ok := d.m.SessionBySecret(request.SecretHash); ok {
		return s.ID()
	}
	return 0
}

func messages(texts ...string) (records []byte) {
	for _, text := range texts {
		records = wire.AppendRecord(records, wire.Message, []byte(text))
	}
	return records
}

func keyed(key, text string) []byte {
	return wire.AppendRecord(nil, wire.KeyedMessage, append(wire.AppendName(nil, key), text...))
}

func watch(stream uint64, topic, text string) []byte {
	return wire.AppendRecord(nil, wire.Watch, append(wire.WatchEnvelope(stream, topic), text...))
}

// add puts a session's next requests, and its acknowledgement, in the next entry.
func (d *driver) add(id service.SessionID, requests []byte) {
	d.entry.AddBatch(&fb.BatchT{Session: id, Offset: d.sent[id], ResultsReceived: d.read[id]}, requests)
	d.sent[id] += uint64(len(requests))
}

// send commits requests and returns the results that are new.
func (d *driver) send(id service.SessionID, requests []byte) []string {
	d.add(id, requests)
	d.commit()
	return d.results(id)
}

func (d *driver) session(id service.SessionID) *machine.Session {
	d.t.Helper()
	s, ok := d.m.Session(id)
	if !ok {
		d.t.Fatalf("there is no session %d", id)
	}
	return s
}

func (d *driver) results(id service.SessionID) (texts []string) {
	queue := d.session(id).Results()
	offset, _ := queue.OffsetAfter(d.read[id])
	for records := queue.Bytes()[offset-queue.Start():]; len(records) > 0; {
		kind, payload, rest, _ := wire.CutRecord(records)
		text := string(payload)
		if coded, ok := wire.DecodeError(kind, payload).(*service.Error); ok { //nolint:errorlint // it is not wrapped
			text = coded.Code
		} else if kind != wire.Reply {
			text = "refused"
		}
		texts, records = append(texts, text), rest
	}
	d.read[id] = queue.Count()
	return texts
}

func (d *driver) events(id service.SessionID, stream uint64) (texts []string) {
	for streamID, s := range d.session(id).Streams() {
		for _, event := range s.After(0) {
			if streamID == stream {
				texts = append(texts, string(event))
			}
		}
	}
	return texts
}

// trace returns the service's trace since the last call.
func (d *driver) trace() []string {
	trace := d.script.Trace
	d.script.Trace = nil
	return trace
}

func (d *driver) expect(got []string, want ...string) {
	d.t.Helper()
	if !slices.Equal(got, want) {
		d.t.Fatalf("got %.60q, want %.60q", got, want)
	}
}

func save(t rapid.TB, m *machine.Machine) []byte {
	var stored bytes.Buffer
	if err := m.Capture().Write(&stored); err != nil {
		t.Fatal(err)
	}
	return stored.Bytes()
}
