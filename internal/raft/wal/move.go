package wal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/lni/dragonboat/v4/raftio"
)

// The log may exceed twice its live bytes by this many segments before entries are moved.
const (
	usualSlack   = 4
	thriftySlack = 1
)

// movePlan is what remains to be moved out of one segment. The upkeep goroutine owns it.
type movePlan struct {
	from    *segment
	entries []plannedEntry // in the file's order; any may have gone since
}

type plannedEntry struct {
	replica raftio.NodeInfo
	index   uint64
	at      location
}

// move copies one batch of the oldest live entries to the end of the log, if that
// is due and there is room, and reports whether it did. The upkeep lock is not
// held, since a writer that waits for a segment takes it.
func (s *Store) move() (moved bool, err error) {
	if !s.planMove() {
		return false, nil
	}
	// Entries are chosen, read and written in one turn, so none can go in between.
	err = s.write(false, func(records []record) []record {
		records, s.err = s.appendMoves(records)
		moved = len(records) > 0
		return records
	})
	return moved && err == nil, err
}

// planMove reports whether a move is due, and then s.plan is for the segment to empty.
func (s *Store) planMove() bool {
	s.mu.Lock()
	from := s.segmentToEmpty()
	var entries []plannedEntry
	if from != nil && from != s.plan.from {
		entries = s.liveEntries(from)
	}
	s.mu.Unlock()
	if from != s.plan.from {
		slices.SortFunc(entries, func(a, b plannedEntry) int { return cmp.Compare(a.at.offset, b.at.offset) })
		s.plan = movePlan{from, slices.Compact(entries)} // spans overlap where entries were replaced
	}
	return from != nil
}

// segmentToEmpty returns the oldest segment with live entries, if it holds back too much.
//
// It counts bytes written and not files' sizes: a move may leave the end of a file
// unused, and must not become the reason for another. A lone replica frees its
// segments in order by itself, however much of them is padding.
func (s *Store) segmentToEmpty() *segment {
	if s.err != nil || !s.written || len(s.index.replicas) < 2 {
		return nil
	}
	needed := s.used[s.spareCount():]
	var live, held int64
	for _, seg := range needed {
		live, held = live+seg.live, held+seg.end
	}
	slack := int64(usualSlack)
	if s.thrifty.Load() {
		slack = thriftySlack
	}
	if held-s.active().end <= 2*live+slack*s.segmentSize(live) {
		return nil
	}
	return needed[0]
}

func (s *Store) liveEntries(seg *segment) (entries []plannedEntry) {
	for _, span := range seg.spans {
		p := s.index.replicas[span.replica]
		if p == nil {
			continue
		}
		for index := max(span.first, p.first); index <= min(span.last, p.last); index++ {
			if at := p.find(index); at.segment == seg {
				entries = append(entries, plannedEntry{p.id, index, *at})
			}
		}
	}
	return entries
}

func (s *Store) isLive(e plannedEntry) bool {
	p := s.index.replicas[e.replica]
	if p == nil {
		return false
	}
	at := p.find(e.index)
	return at != nil && *at == e.at
}

// appendMoves appends copies of the plan's next entries: as many as one read
// covers and the room holds. It appends none with an error.
func (s *Store) appendMoves(records []record) ([]record, error) {
	plan := &s.plan
	for len(plan.entries) > 0 && !s.isLive(plan.entries[0]) {
		plan.entries = plan.entries[1:]
	}
	if len(plan.entries) == 0 {
		return records, nil
	}
	first := plan.entries[0].at
	room, err := s.roomToMove(first)
	if room < first.size {
		return records, err
	}
	var owners []raftio.NodeInfo
	var run []location
	for ; len(plan.entries) > 0; plan.entries = plan.entries[1:] {
		e := plan.entries[0]
		if e.at.size > room || len(run) > 0 && e.at.offset+int64(e.at.size)-first.offset > s.sizes.maxMove {
			break
		}
		if s.isLive(e) {
			owners, run, room = append(owners, e.replica), append(run, e.at), room-e.at.size
		}
	}
	entries, err := s.readRun(nil, run)
	for i := range entries {
		copied := entryRecord(owners[i], &entries[i])
		copied.kind = kindMoved
		records = append(records, copied)
	}
	return records, err
}

// roomToMove returns how many bytes of entries the next batch can take, starting with
// first. It offers only room that files already have, so that a full disk
// postpones a move, and does not make it fail or hold up the writers behind it.
func (s *Store) roomToMove(first location) (int, error) {
	active, overhead := s.active(), batchHeaderSize+len(s.unsaved)*recordHeaderSize
	room := int(payloadAt(active.size-active.end)) - overhead
	if len(s.unused) < minUnused {
		// This may be the last room there is. It is spent only if that frees a segment.
		padding := (first.segment.end/s.sizes.maxMove + 1) * 2 * blockSize
		if first.segment.live+padding > int64(room) {
			return 0, nil
		}
	}
	if room >= first.size {
		return room, nil
	}
	next := s.unused[0]
	overhead += recordHeaderSize + s.index.checkpointSize
	if err := next.extend(int64(diskSize(overhead + first.size))); errors.Is(err, syscall.ENOSPC) {
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("cannot write to %s: %w", s.disk.path(next.name()), err)
	}
	return int(payloadAt(next.size)) - overhead, nil
}
