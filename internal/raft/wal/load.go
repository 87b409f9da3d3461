package wal

import (
	"fmt"
	"os"
	"slices"
)

func open(d disk, sizes sizes) (*Store, error) {
	s := newStore(d, sizes)
	tails, err := s.load(os.O_RDWR)
	if err == nil {
		err = s.settle(tails)
	}
	if err != nil {
		_ = s.closeFiles()
		return nil, err
	}
	return s, nil
}

func openReadOnly(d disk) (*Store, error) {
	s := newStore(d, sizes{})
	if _, err := s.load(os.O_RDONLY); err != nil {
		_ = s.closeFiles()
		return nil, err
	}
	s.err = errReadOnly
	return s, nil
}

// settle erases torn writes, which later ones could be confused with, and syncs
// what was loaded: a killed process may have left it in the cache only.
func (s *Store) settle(tornEnds map[*segment]int64) error {
	for _, seg := range slices.Concat(s.used[max(len(s.used)-1, 0):], s.unused) {
		if err := seg.unstamp(tornEnds[seg]); err != nil {
			return fmt.Errorf("cannot write to %s: %w", s.disk.path(seg.name()), err)
		}
	}
	return s.disk.sync()
}

// load reads every segment, and returns where the remains of a torn write end in each.
func (s *Store) load(flag int) (tornEnds map[*segment]int64, err error) {
	if err := s.openSegments(flag); err != nil {
		return nil, err
	}
	tornEnds = map[*segment]int64{}
	largest := int64(blockSize)
	for _, seg := range s.unused {
		largest = max(largest, seg.size)
	}
	content, free := s.disk.buffer(int(largest))
	defer free()
	for _, seg := range s.unused {
		if err := seg.read(content[:seg.size], 0); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", s.disk.path(seg.name()), err)
		}
		if tornEnds[seg], err = s.loadSegment(seg, content[:seg.size]); err != nil {
			return nil, err
		}
	}
	return tornEnds, s.checkComplete()
}

// openSegments lists every file as unused, until it is found to hold a batch.
func (s *Store) openSegments(flag int) error {
	names, err := s.disk.list()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if m, ok := parseMark(name); ok && s.mark.before(m) {
			s.mark = m
		}
		number, ok := parseSegmentName(name)
		if !ok {
			continue
		}
		if s.lastNumber > 0 && number != s.lastNumber+1 {
			return s.damage(s.lastNumber+1, 0, "the file is missing")
		}
		seg := &segment{number: number}
		if seg.file, err = s.disk.open(name, flag); err != nil {
			return err
		}
		s.unused, s.lastNumber = append(s.unused, seg), number
		if seg.size, err = seg.file.size(); err != nil {
			return err
		}
		// A torn write that made the file grow can leave part of a block.
		if seg.size -= seg.size % blockSize; seg.size == 0 {
			return s.damage(number, 0, "the file is cut short")
		}
	}
	return nil
}

func (s *Store) loadSegment(seg *segment, content []byte) (tornEnd int64, err error) {
	for seg.end < seg.size {
		size, whole, err := s.checkStamps(seg, content)
		if err != nil {
			return 0, err
		}
		if !whole {
			break
		}
		if err := s.loadBatch(seg, dropStamps(content[seg.end:][:diskSize(size)])[batchHeaderSize:size]); err != nil {
			return 0, err
		}
		seg.end += int64(diskSize(size))
	}
	for at := seg.end; at < seg.size; at += sectorSize {
		switch stamp := stampOf(content[at:]); {
		case at > seg.end && stamp == makeStamp(seg.number, true):
			return 0, s.damage(seg.number, seg.end, "part of a batch is lost, and another follows at byte %d", at)
		case stamp.of(seg.number):
			tornEnd = at - at%blockSize + blockSize
		}
	}
	return tornEnd, nil
}

// checkStamps reports whether a whole batch starts at seg.end, and its payload size.
func (s *Store) checkStamps(seg *segment, content []byte) (size int, whole bool, err error) {
	whole = true
	for at, end := seg.end, seg.end+1; at < end; at += sectorSize {
		if at == seg.size {
			return 0, false, nil
		}
		switch stamp := stampOf(content[at:]); {
		case !stamp.valid():
			return 0, false, s.damage(seg.number, at, "a sector has a wrong stamp")
		case stamp != makeStamp(seg.number, at == seg.end):
			whole = false
		case at == seg.end:
			var ok bool
			if size, ok = decodeBatchHeader(content[at:]); !ok {
				return 0, false, s.damage(seg.number, at, "a batch's header has a wrong checksum")
			}
			// A batch may run past the end of a file that it made grow, but not of one that shrank.
			if first, _ := decodeRecord(content[at+batchHeaderSize:][:recordHeaderSize]); first.kind == kindStart && uint64(seg.size) < first.numbers[1] {
				return 0, false, s.damage(seg.number, seg.size, "the file is cut short")
			}
			end = at + int64(diskSize(size))
		}
	}
	return size, whole, nil
}

func (s *Store) loadBatch(seg *segment, records []byte) error {
	offset := payloadAt(seg.end) + batchHeaderSize
	for first := seg.end == 0; first || len(records) > 0; first = false {
		r, ok := decodeRecord(records)
		if !ok {
			return s.damage(seg.number, fileOffset(offset), "a record has a wrong checksum")
		}
		if first {
			if err := s.begin(seg, &r); err != nil {
				return err
			}
		}
		if err := s.index.apply(&r, seg, offset); err != nil {
			return s.damage(seg.number, fileOffset(offset), "%v", err)
		}
		records, offset = records[r.size():], offset+int64(r.size())
	}
	return nil
}

// begin checks a segment's first record against the segment before, and lists it as used.
func (s *Store) begin(seg *segment, start *record) error {
	format, previousEnd := start.numbers[0], int64(start.numbers[2])
	switch {
	case start.kind != kindStart:
		return s.damage(seg.number, 0, "it does not start like a segment")
	case format != formatVersion:
		return fmt.Errorf("%s has format version %d and this binary reads version %d: use a newer binary", s.disk.path(seg.name()), format, formatVersion)
	case s.unused[0] != seg:
		return s.damage(s.unused[0].number, 0, "it holds nothing, and a later file does")
	case len(s.used) > 0 && s.active().end != previousEnd:
		return s.damage(s.active().number, s.active().end, "its batches should go on to byte %d", previousEnd)
	}
	s.used, s.unused = append(s.used, seg), s.unused[1:]
	return nil
}

// checkComplete finds files and batches that are missing at either end.
func (s *Store) checkComplete() error {
	switch end := s.end(); {
	case len(s.used) == 0 && len(s.unused) > 0 && s.unused[0].number > 1:
		return s.damage(s.unused[0].number-1, 0, "the file is missing")
	case len(s.used) > 0 && len(s.unused) == 0:
		return s.damage(s.lastNumber+1, 0, "the file is missing")
	case end.before(s.mark):
		if end.segment != s.mark.segment {
			end.offset = 0
		}
		return s.damage(s.mark.segment, end.offset, "batches up to byte %d are missing", s.mark.offset)
	}
	for _, p := range s.index.replicas {
		if !p.finishLoading() {
			return s.damage(s.used[0].number-1, 0, "the file is missing")
		}
	}
	return nil
}
