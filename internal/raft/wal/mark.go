package wal

import (
	"cmp"
	"fmt"
	"os"
)

const markFormat = "reached-%d-%d"

// mark is a place that the log is known to have reached. It is kept as the name
// of an empty file, outside the segments, so that a segment whose end has been
// wiped cannot pass for one that was never written.
type mark struct {
	segment uint64
	offset  int64
}

func (m mark) name() string { return fmt.Sprintf(markFormat, m.segment, m.offset) }

func parseMark(name string) (m mark, ok bool) {
	_, err := fmt.Sscanf(name, markFormat, &m.segment, &m.offset)
	return m, err == nil && name == m.name()
}

func (m mark) before(other mark) bool {
	return cmp.Or(cmp.Compare(m.segment, other.segment), cmp.Compare(m.offset, other.offset)) < 0
}

// end is where the last synced batch ends. mu is held.
func (s *Store) end() mark {
	if len(s.used) == 0 {
		return mark{}
	}
	return mark{s.active().number, s.active().end}
}

// moveMark brings the mark up to the end of the log.
func (s *Store) moveMark() error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	s.mu.Lock()
	end, err := s.end(), s.err
	s.mu.Unlock()
	if err != nil || !s.mark.before(end) {
		return err
	}
	if s.mark == (mark{}) {
		f, err := s.disk.open(end.name(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
		if err != nil {
			return err
		}
		_ = f.Close() // nothing was written
	} else if err := s.disk.rename(s.mark.name(), end.name()); err != nil {
		return err
	}
	s.mark = end
	return s.syncNames()
}
