package wal

import (
	"bytes"
	"fmt"

	"github.com/lni/dragonboat/v4/raftio"
)

// index is what the records so far add up to. Writing and loading change it in
// the same way, through apply.
type index struct {
	replicas map[raftio.NodeInfo]*replica
	// checkpointSize is the size of the records that checkpoint would append now.
	checkpointSize int
}

// checkpointHeaders is what a replica takes in a checkpoint, without its blobs.
const checkpointHeaders = 4 * recordHeaderSize

func (x *index) replica(id raftio.NodeInfo) *replica {
	p := x.replicas[id]
	if p == nil {
		p = &replica{id: id, first: 1}
		x.replicas[id] = p
		x.checkpointSize += checkpointHeaders
	}
	return p
}

// apply takes in a record that lies at offset in seg, and keeps no part of its blob.
func (x *index) apply(r *record, seg *segment, offset int64) error {
	if r.kind == kindStart {
		return nil
	}
	p, number := x.replica(r.replica), r.numbers[0]
	at := location{segment: seg, offset: offset, size: r.size(), term: r.numbers[1]}
	switch r.kind {
	case kindRange:
		if len(p.entries) > 0 && (p.first != number || p.last != r.numbers[1]) || number == 0 || number-1 > r.numbers[1] {
			return fmt.Errorf("a checkpoint has entries %d to %d, after %d to %d", number, r.numbers[1], p.first, p.last)
		}
		p.first, p.last = number, r.numbers[1]
	case kindBootstrap:
		x.setBlob(&p.bootstrap, r.blob)
	case kindState:
		p.state = r.state()
	case kindEntry:
		return p.append(number, at)
	case kindMoved:
		return p.relocate(number, at)
	case kindInstall:
		p.keepLast(0)
		p.first, p.last = number+1, number
		fallthrough
	case kindSnapshot:
		if number > p.snapshotIndex {
			x.setBlob(&p.snapshot, r.blob)
			p.snapshotIndex = number
		}
	case kindCompact:
		p.first = max(p.first, min(number, p.last)+1)
		p.keepLast(p.count())
	case kindRemove:
		p.keepLast(0)
		x.checkpointSize -= checkpointHeaders + len(p.bootstrap) + len(p.snapshot)
		delete(x.replicas, r.replica)
	default:
		return fmt.Errorf("a record has the unknown kind %d", r.kind)
	}
	return nil
}

func (x *index) setBlob(field *[]byte, blob []byte) {
	x.checkpointSize += len(blob) - len(*field)
	*field = bytes.Clone(blob)
}

// checkpoint appends the records that restate all but the entries.
func (x *index) checkpoint(records []record) []record {
	for id, p := range x.replicas {
		records = append(records,
			record{kind: kindRange, replica: id, numbers: [7]uint64{p.first, p.last}},
			record{kind: kindBootstrap, replica: id, blob: p.bootstrap},
			record{kind: kindSnapshot, replica: id, numbers: [7]uint64{p.snapshotIndex}, blob: p.snapshot},
			stateRecord(id, p.state))
	}
	return records
}
