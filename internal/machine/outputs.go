package machine

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// The machine folds everything that a service does into one running hash, so two
// replicas have the same hash after an entry only if all their outputs so far
// were the same. State that has not shown in an output is not in it.

// foldSize is how much output gathers before it is hashed.
const foldSize = 16 << 10

// emit notes an output other than a result.
func (m *Machine) emit(step Step) {
	m.noteNumbers(uint64(step.Kind), m.position, step.Session, uint64(step.Timer),
		uint64(step.Deadline.Unix()), uint64(step.Deadline.Nanosecond()), uint64(len(step.Name)), uint64(len(step.Data)))
	if m.outputs = append(m.outputs, step.Name...); len(m.outputs)+len(step.Data) < foldSize {
		m.outputs = append(m.outputs, step.Data...)
	} else {
		m.fold()
		m.hash = xxh3.HashSeed(step.Data, m.hash)
	}
	if m.Trace != nil {
		m.trace(step)
	}
}

// hashResults notes a session's results from offset on. To take a whole batch of
// them at once costs far less than to emit each.
func (m *Machine) hashResults(s *Session, offset uint64) {
	if offset < s.results.End() {
		m.noteNumbers(uint64(Replied), s.id, s.results.End(), uint64(s.results.Checksum(offset)))
	}
}

func (m *Machine) noteNumbers(numbers ...uint64) {
	for _, number := range numbers {
		m.outputs = binary.LittleEndian.AppendUint64(m.outputs, number)
	}
}

func (m *Machine) fold() { m.hash, m.outputs = xxh3.HashSeed(m.outputs, m.hash), m.outputs[:0] }

// sealOutputs ends an entry. One in which nothing happened leaves the hash as it was.
func (m *Machine) sealOutputs(calledBack bool) {
	if calledBack || len(m.outputs) > 0 {
		m.noteNumbers(m.position, m.lastID)
		m.outputs, _ = m.generator.AppendBinary(m.outputs) // it does not fail
		m.fold()
	}
	m.audit.record(m.checkpoint())
}

func (m *Machine) checkpoint() Checkpoint {
	return Checkpoint{Entry: m.entries, Position: m.position, Hash: m.hash}
}
