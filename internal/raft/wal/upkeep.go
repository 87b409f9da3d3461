package wal

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lockstep/lockstep/internal/signal"
)

// minUnused segments must be ready before one is begun, since the last file
// is always an unused one.
const minUnused = 2

const markInterval = time.Second

// A new segment has room for this many checkpoints, so that many replicas do not fill it with one.
const checkpointsPerSegment = 8

// sizes are in bytes.
type sizes struct {
	// A new segment is half as large as the log, within these bounds, so a small
	// cluster starts at once and stays small.
	minSegment, maxSegment int64
	// maxSpare of compacted segments are kept for reuse.
	maxSpare int64
	// A move takes the entries from this much of a segment at a time, or one that is larger.
	maxMove int64
}

var defaultSizes = sizes{minSegment: 1 << 20, maxSegment: 32 << 20, maxSpare: 256 << 20, maxMove: 1 << 20}

// startUpkeep prepares segments in the background, so that writers seldom wait for
// one, and moves the entries that keep old ones from reuse.
func (s *Store) startUpkeep() {
	s.upkeepDue = signal.New()
	s.upkeepDue.Notify()
	stop, stopped := make(chan struct{}), make(chan struct{})
	s.stopUpkeep = func() {
		close(stop)
		<-stopped
	}
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(markInterval)
		defer ticker.Stop()
		// What fails here is tried again. A writer reports it if it comes to matter.
		for {
			select {
			case <-s.upkeepDue:
			case <-ticker.C:
				_ = s.moveMark()
			case <-stop:
				return
			}
			for more := true; more; {
				more, _ = s.keepUp()
			}
			// One batch a turn, so that the mark and Close are not kept waiting.
			if moved, _ := s.move(); moved {
				s.upkeepDue.Notify()
			}
		}
	}()
}

// SetThrifty makes the log give back the files that it would keep for reuse, and move
// entries sooner to free more. With false it goes back to its usual ways.
func (s *Store) SetThrifty(thrifty bool) { s.thrifty.Store(thrifty) } // upkeep wakes every second

// keepUp does one piece of work, and reports whether there may be more. Each is
// durable before the next begins, so the files' numbers never have a gap.
func (s *Store) keepUp() (more bool, err error) {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	work := s.nextWork()
	if work == nil {
		return false, nil
	}
	ready, err := work()
	if err == nil {
		err = s.syncNames()
	}
	if ready != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unused, s.lastNumber = append(s.unused, ready), ready.number
	}
	if err != nil {
		return false, fmt.Errorf("cannot prepare the log's next file: %w", err)
	}
	return true, nil
}

func (s *Store) syncNames() error { return s.stopOn(s.disk.sync()) }

// stopOn stops all writing after an error that leaves the directory's state in doubt.
func (s *Store) stopOn(err error) error {
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = cmp.Or(s.err, fmt.Errorf("cannot change the log's directory: %w", err))
	}
	return err
}

// nextWork decides what keepUp does. The work returns a segment if it has readied one.
func (s *Store) nextWork() func() (*segment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return nil
	}
	size, spare := s.measure()
	next, short := s.lastNumber+1, len(s.unused) < minUnused
	if spare > 0 {
		oldest := s.used[0]
		if spare > s.sizes.maxSpare || s.thrifty.Load() && !short || oldest.size < size/2 || oldest.size > 2*max(size, s.sizes.maxSegment) {
			s.used = s.used[1:]
			return func() (*segment, error) {
				return nil, s.stopOn(errors.Join(oldest.file.Close(), s.disk.remove(oldest.name())))
			}
		}
		if short {
			s.used = s.used[1:]
			return func() (*segment, error) {
				return &segment{number: next, file: oldest.file, size: oldest.size}, s.stopOn(s.disk.rename(oldest.name(), segmentName(next)))
			}
		}
	}
	if !short {
		return nil
	}
	return func() (*segment, error) { return s.create(next, size) }
}

// measure returns the size for a new segment, and the bytes of those that hold
// nothing needed. mu is held from a roll to its sync, so the active segment's
// checkpoint is on disk.
func (s *Store) measure() (size, spare int64) {
	for _, seg := range s.used[:s.spareCount()] {
		spare += seg.size
	}
	for _, seg := range s.used {
		size += seg.end
	}
	return s.segmentSize(size), spare
}

// spareCount is how many of the leading segments are full and hold no live entry.
func (s *Store) spareCount() (n int) {
	for n < len(s.used)-1 && s.used[n].live == 0 {
		n++
	}
	return n
}

// segmentSize is the size that suits a log of this many bytes.
func (s *Store) segmentSize(logSize int64) int64 {
	size := min(max(logSize/2/blockSize*blockSize, s.sizes.minSegment), s.sizes.maxSegment)
	return max(size, int64(diskSize(checkpointsPerSegment*s.index.checkpointSize)))
}

// create makes a segment. A disk that is too full for it harms nothing yet, and
// compaction may free one before it is needed.
func (s *Store) create(number uint64, size int64) (*segment, error) {
	if err := s.writeZeros(unfinishedName, size); err != nil {
		_ = s.disk.remove(unfinishedName) // it may not exist
		return nil, err
	}
	f, err := s.disk.open(unfinishedName, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	seg := &segment{number: number, file: f, size: size}
	return seg, s.stopOn(s.disk.rename(unfinishedName, seg.name()))
}

func (s *Store) writeZeros(name string, size int64) error {
	f, err := s.disk.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	zeros, free := s.disk.buffer(1 << 20)
	defer free()
	for at := int64(0); at < size && err == nil; at += int64(len(zeros)) {
		_, err = f.WriteAt(zeros[:min(int64(len(zeros)), size-at)], at)
	}
	return cmp.Or(err, f.sync(), f.Close())
}
