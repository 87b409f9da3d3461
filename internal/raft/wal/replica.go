package wal

import (
	"fmt"
	"slices"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
)

// replica is one replica's part of the index. Its methods keep each segment's
// count of live bytes equal to the sizes of the entries that lie there.
type replica struct {
	id            raftio.NodeInfo
	bootstrap     []byte
	state         pb.State
	unsaved       bool // state's commit index is ahead of the disk's
	snapshot      []byte
	snapshotIndex uint64

	// The log holds the entries first to last, and none if first is last+1.
	first, last uint64
	// entries ends at last. It starts at first, except while loading a log whose
	// older segments are gone: later records compact the rest, or move it.
	entries []location
	// early has, by index, the moved entries that loading met before the start of entries.
	// They come in any order. Those that are replaced or compacted later are never looked up.
	early map[uint64]location
	span  *span // the latest
}

// location is where an entry's record is.
type location struct {
	segment *segment
	offset  int64 // among the segment's payload bytes
	size    int
	term    uint64
}

// span is a run of one replica's entries that were written to one segment. They may
// have gone since. It lets a move find a segment's entries without a search of them all.
type span struct {
	replica     raftio.NodeInfo
	segment     uint64
	first, last uint64
}

func (p *replica) count() uint64 { return p.last + 1 - p.first }

// find returns an entry's place in entries, or nil.
func (p *replica) find(index uint64) *location {
	if index > p.last || p.last-index >= uint64(len(p.entries)) {
		return nil
	}
	return &p.entries[len(p.entries)-1-int(p.last-index)]
}

func (p *replica) append(index uint64, at location) error {
	if index < p.first || index > p.last+1 {
		return fmt.Errorf("entry %d does not join entries %d to %d", index, p.first, p.last)
	}
	kept := len(p.entries) - int(min(p.last+1-index, uint64(len(p.entries))))
	release(p.entries[kept:])
	p.entries, p.last = append(p.entries[:kept], at), index
	p.hold(index, at)
	return nil
}

func (p *replica) relocate(index uint64, at location) error {
	switch old := p.find(index); {
	case index < p.first || index > p.last:
		return fmt.Errorf("the moved entry %d is not among entries %d to %d", index, p.first, p.last)
	case old == nil:
		if p.early == nil {
			p.early = map[uint64]location{}
		}
		p.early[index] = at
	case old.term != at.term || old.size != at.size:
		return fmt.Errorf("the moved entry %d differs from its original", index)
	default:
		old.segment.live -= int64(old.size)
		*old = at
		p.hold(index, at)
	}
	return nil
}

// keepLast forgets all but the last n entries.
func (p *replica) keepLast(n uint64) {
	dropped := len(p.entries) - int(min(n, uint64(len(p.entries))))
	release(p.entries[:dropped])
	// A replica that falls quiet must not keep the array of its busiest time.
	if p.entries = p.entries[dropped:]; len(p.entries) < dropped {
		p.entries = append([]location(nil), p.entries...)
	}
}

// finishLoading puts the early entries in their places, and reports whether that leaves none missing.
func (p *replica) finishLoading() bool {
	var front []location
	for i := range p.count() - uint64(len(p.entries)) {
		at, ok := p.early[p.first+i]
		if !ok {
			return false
		}
		front = append(front, at)
		p.hold(p.first+i, at)
	}
	p.entries, p.early = slices.Insert(p.entries, 0, front...), nil
	return true
}

// hold counts an entry in its segment.
func (p *replica) hold(index uint64, at location) {
	seg := at.segment
	seg.live += int64(at.size)
	if p.span == nil || p.span.segment != seg.number || p.span.last+1 != index {
		p.span = &span{replica: p.id, segment: seg.number, first: index}
		seg.spans = append(seg.spans, p.span)
	}
	p.span.last = index
}

func release(entries []location) {
	for _, at := range entries {
		at.segment.live -= int64(at.size)
	}
	clear(entries)
}
