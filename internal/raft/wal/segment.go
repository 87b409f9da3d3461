package wal

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	segmentSuffix = ".wal"
	// unfinishedName is a new file while it is being filled with zeros.
	unfinishedName = "next.tmp"
)

// segment is one file of the log.
type segment struct {
	number uint64
	file   file
	size   int64
	end    int64 // of its last batch

	live  int64   // the size of the records here that the index points to
	spans []*span // cover those, and maybe others
}

func segmentName(number uint64) string { return fmt.Sprintf("%010d%s", number, segmentSuffix) }

func parseSegmentName(name string) (number uint64, ok bool) {
	number, err := strconv.ParseUint(strings.TrimSuffix(name, segmentSuffix), 10, 64)
	return number, err == nil && number > 0 && name == segmentName(number)
}

func (s *segment) name() string { return segmentName(s.number) }

// unstamp durably removes the stamps from the end of the last batch up to tornEnd.
// It changes no other byte, so it does no harm if it is torn itself.
func (s *segment) unstamp(tornEnd int64) error {
	if tornEnd <= s.end {
		return s.file.sync()
	}
	sectors := alignedBuffer(int(tornEnd - s.end))
	if err := s.read(sectors, s.end); err != nil {
		return err
	}
	for at := sectorPayload; at < len(sectors); at += sectorSize {
		clear(sectors[at:][:stampSize])
	}
	return s.file.writeSynced(sectors, s.end)
}

// extend makes an unused segment at least size long. If it fails, it has added only zeros.
func (s *segment) extend(size int64) error {
	if size <= s.size {
		return nil
	}
	if err := s.file.writeSynced(alignedBuffer(int(size-s.size)), s.size); err != nil {
		return err
	}
	s.size = size
	return nil
}

func (s *segment) read(sectors []byte, offset int64) error {
	n, err := s.file.ReadAt(sectors, offset)
	if n == len(sectors) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// DamageError means that something that had been synced is wrong or missing.
type DamageError struct {
	Path   string
	Offset int64
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the log is damaged: %s, at byte %d: %s", e.Path, e.Offset, e.Reason)
}

func (s *Store) damage(number uint64, offset int64, format string, args ...any) error {
	return &DamageError{Path: s.disk.path(segmentName(number)), Offset: offset, Reason: fmt.Sprintf(format, args...)}
}
