package tablet

import (
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
)

const (
	// KeptWriters is how many of its latest writers a tablet remembers, at the least.
	KeptWriters = 10_000
	// maxWriters leaves room to forget many at once, so that a write needs no index by age.
	maxWriters = KeptWriters * 5 / 4
	// maxLead is how far a sequence may be ahead of the tablet's time. Without it, forgetting
	// one writer with a wrong clock would shut out all the rest.
	maxLead = time.Minute
)

// memory makes a write safe to send again in another session, or to another tablet.
//
// For every write that was applied to a key that the tablet serves, either its writer's record has
// that sequence or a later one, or forgotten has. Clocks decide only what is forgotten first.
type memory struct {
	records   btree.Map[uint64, protocol.Record] // by writer
	forgotten uint64
}

// recall reports whether a write is certainly new. If it is not, the result is its reply.
func (m *memory) recall(writer, sequence uint64, at time.Time) (result protocol.Result, isNew bool) {
	record, known := m.records.Get(writer)
	if known && sequence == record.Sequence {
		return protocol.Result{Outcome: record.Outcome}, false
	}
	now := uint64(at.UnixMicro())
	if sequence <= max(record.Sequence, m.forgotten) || sequence > now+uint64(maxLead.Microseconds()) {
		return protocol.Result{Outcome: protocol.Untimely, Now: max(now, m.forgotten+1)}, false
	}
	return result, true
}

func (m *memory) remember(record protocol.Record) {
	m.records.Set(record.Writer, record)
	if m.records.Len() <= maxWriters {
		return
	}
	records := m.records.Values()
	sequences := make([]uint64, len(records))
	for i, record := range records {
		sequences[i] = record.Sequence
	}
	slices.Sort(sequences)
	newestToGo := sequences[len(sequences)-KeptWriters-1]
	for _, record := range records {
		if record.Sequence <= newestToGo {
			m.records.Delete(record.Writer)
		}
	}
	m.forgotten = max(m.forgotten, newestToGo)
}

func (m *memory) export() protocol.Memory {
	return protocol.Memory{Forgotten: m.forgotten, Records: m.records.Values()}
}

// absorb adds what another tablet remembers.
func (m *memory) absorb(other protocol.Memory) {
	m.forgotten = max(m.forgotten, other.Forgotten)
	for _, record := range other.Records {
		if own, _ := m.records.Get(record.Writer); record.Sequence > own.Sequence {
			m.remember(record)
		}
	}
}
