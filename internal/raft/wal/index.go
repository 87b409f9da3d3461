package wal

import (
	"bytes"
	"fmt"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

// index is what the records so far add up to. Writing and loading change it in
// the same way, through apply.
type index map[raftio.NodeInfo]*replica

type replica struct {
	bootstrap     []byte
	state         pb.State
	snapshot      []byte
	snapshotIndex uint64

	// The log holds the entries first to last, and none if first is last+1.
	first, last uint64
	// entries ends at last. It starts at first, except while loading a log whose
	// older segments are gone and whose later records will say so.
	entries []location
}

// location is where an entry's record is.
type location struct {
	segment *segment
	offset  int64 // among the segment's payload bytes
	size    int
	term    uint64
}

func (x index) replica(id raftio.NodeInfo) *replica {
	if x[id] == nil {
		x[id] = &replica{first: 1}
	}
	return x[id]
}

// apply takes in a record that lies at offset in seg, and keeps no part of its blob.
func (x index) apply(r *record, seg *segment, offset int64) error {
	switch r.kind {
	case kindStart:
		return nil
	case kindRemove:
		delete(x, r.replica)
		return nil
	}
	p, number := x.replica(r.replica), r.numbers[0]
	switch r.kind {
	case kindRange:
		if len(p.entries) > 0 && (p.first != number || p.last != r.numbers[1]) || number == 0 || number-1 > r.numbers[1] {
			return fmt.Errorf("a checkpoint has entries %d to %d, after %d to %d", number, r.numbers[1], p.first, p.last)
		}
		p.first, p.last = number, r.numbers[1]
	case kindBootstrap:
		p.bootstrap = bytes.Clone(r.blob)
	case kindState:
		p.state = r.state()
	case kindEntry:
		return p.append(number, location{segment: seg, offset: offset, size: r.size(), term: r.numbers[1]})
	case kindInstall:
		p.first, p.last, p.entries = number+1, number, nil
		fallthrough
	case kindSnapshot:
		if number > p.snapshotIndex {
			p.snapshot, p.snapshotIndex = bytes.Clone(r.blob), number
		}
	case kindCompact:
		p.first = max(p.first, min(number, p.last)+1)
		p.entries = p.entries[len(p.entries)-int(min(p.count(), uint64(len(p.entries)))):]
	default:
		return fmt.Errorf("a record has the unknown kind %d", r.kind)
	}
	return nil
}

func (p *replica) count() uint64 { return p.last + 1 - p.first }

func (p *replica) append(index uint64, at location) error {
	if index < p.first || index > p.last+1 {
		return fmt.Errorf("entry %d does not join entries %d to %d", index, p.first, p.last)
	}
	replaced := min(p.last+1-index, uint64(len(p.entries)))
	p.entries, p.last = append(p.entries[:len(p.entries)-int(replaced)], at), index
	return nil
}

// checkpoint appends the records that restate all but the entries.
func (x index) checkpoint(records []record) []record {
	for id, p := range x {
		records = append(records,
			record{kind: kindRange, replica: id, numbers: [7]uint64{p.first, p.last}},
			record{kind: kindBootstrap, replica: id, blob: p.bootstrap},
			record{kind: kindSnapshot, replica: id, numbers: [7]uint64{p.snapshotIndex}, blob: p.snapshot},
			stateRecord(id, p.state))
	}
	return records
}

// oldestNeeded is the number of the first segment that holds an entry, or else limit.
func (x index) oldestNeeded(limit uint64) uint64 {
	for _, p := range x {
		if len(p.entries) > 0 {
			limit = min(limit, p.entries[0].segment.number)
		}
	}
	return limit
}
