package tablet_test

import (
	"testing"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/tablet"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

// The tests' table has one text column.
var (
	listing = schema.Listing{Tables: []schema.Table{{Name: "t", Version: 1, Columns: []schema.Column{{ID: 1, Name: "v", Type: "text"}}}}}
	layout  = listing.Layout(&listing.Tables[0])
	codec   = listing.Codec(&listing.Tables[0])
)

// fixture is a tablet, with a client and a coordinator.
type fixture struct {
	*testing.T

	cluster      *servicetest.Cluster
	client, task *servicetest.Session
	// sent is all that the coordinator has sent.
	sent [][]byte
}

func newBlank(t *testing.T, options ...servicetest.Option) *fixture {
	c := servicetest.New(t, tablet.New, append([]servicetest.Option{servicetest.Reruns(2)}, options...)...)
	return &fixture{T: t, cluster: c, client: c.Open(), task: c.OpenLeaderTask()}
}

func newServing(t *testing.T, options ...servicetest.Option) *fixture {
	f := newBlank(t, options...)
	f.order(protocol.Control{Action: protocol.Open, Layout: layout})
	return f
}

func (f *fixture) expectCode(err error, code string) {
	f.Helper()
	if service.CodeOf(err) != code || code == "" && err != nil {
		f.Fatalf("got %v (%q), want the code %q", err, service.CodeOf(err), code)
	}
}

func (f *fixture) send(msg []byte) protocol.Progress {
	f.Helper()
	f.sent = append(f.sent, msg)
	reply, err := f.task.Call(msg)
	f.expectCode(err, "")
	progress, err := protocol.FromJSON[protocol.Progress](reply)
	f.expectCode(err, "")
	return progress
}

func (f *fixture) order(control protocol.Control) protocol.Progress {
	f.Helper()
	return f.send(control.Message())
}

// holding returns the slot of a row with this value or, for an empty one, of no row.
func holding(value string) protocol.Slot {
	if value == "" {
		return protocol.Slot{}
	}
	row, err := codec.Encode(schema.Row{"v": schema.Text(value)})
	if err != nil {
		panic(err)
	}
	return protocol.Slot{Present: true, Row: row}
}

// put returns the first write of a writer.
func put(writer uint64, key, value string) protocol.Write {
	return protocol.Write{Writer: writer, Sequence: 1, Version: 1, Key: key, New: holding(value)}
}

func (f *fixture) try(w protocol.Write) (protocol.Result, error) {
	reply, err := f.client.Call(w.Append(nil))
	if err != nil {
		return protocol.Result{}, err
	}
	return protocol.ParseResult(reply)
}

func (f *fixture) write(w protocol.Write, want protocol.Outcome) {
	f.Helper()
	result, err := f.try(w)
	if f.expectCode(err, ""); result.Outcome != want {
		f.Fatalf("the write of %s has the outcome %d, want %d", w.Key, result.Outcome, want)
	}
}

func (f *fixture) refuse(w protocol.Write, code string) {
	f.Helper()
	_, err := f.try(w)
	f.expectCode(err, code)
}

func (f *fixture) read(q protocol.Read) (protocol.Page, error) {
	answer, err := f.client.Query(q.Append(nil))
	if err != nil {
		return protocol.Page{}, err
	}
	return protocol.ParsePage(answer)
}

func (f *fixture) holds(key, value string) {
	f.Helper()
	page, err := f.read(protocol.Read{Version: 1, Key: key})
	if f.expectCode(err, ""); page.Entries[0].Slot != holding(value) {
		f.Fatalf("key %s holds %.40q, want %.40q", key, page.Entries[0].Row, value)
	}
}

func (f *fixture) stats() protocol.Stats {
	f.Helper()
	answer, err := f.client.Query([]byte{byte(protocol.OpStats)})
	f.expectCode(err, "")
	stats, err := protocol.FromJSON[protocol.Stats](answer)
	f.expectCode(err, "")
	return stats
}

// move is the coordinator's part in passing a range between two fixtures.
type move struct {
	id             uint64
	keys           schema.Range
	source, target *fixture
	progress       protocol.Progress
}

func (m *move) control(action protocol.Action) protocol.Control {
	return protocol.Control{Action: action, Move: m.id, Range: m.keys, Layout: layout}
}

func (m *move) export() []byte {
	m.source.Helper()
	chunk, err := m.source.task.Query(protocol.Export{Move: m.id, From: m.progress.Cursor}.Message())
	if m.source.expectCode(err, ""); len(chunk) > 1<<20 {
		m.source.Fatalf("a chunk has %d bytes", len(chunk))
	}
	return chunk
}

func (m *move) copyChunk() { m.progress = m.target.send(m.export()) }

// run carries out the move, and calls between after each message.
func (m *move) run(between func()) {
	order := func(f *fixture, action protocol.Action) protocol.Progress {
		defer between()
		return f.order(m.control(action))
	}
	order(m.source, protocol.Offer)
	for order(m.target, protocol.Expect); !m.progress.Cursor.Scanned; between() {
		m.copyChunk()
	}
	m.copyChunk()
	between()
	for order(m.source, protocol.Seal); !m.progress.Done; between() {
		m.copyChunk()
	}
	order(m.source, protocol.Release)
	order(m.target, protocol.Adopt)
	for done := false; !done; {
		done = order(m.source, protocol.Purge).Done
	}
}
