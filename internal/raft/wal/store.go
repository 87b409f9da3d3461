package wal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/lni/dragonboat/v4/raftio"

	"github.com/lockstep/lockstep/internal/signal"
)

// bufferSize serves all but the largest batches and reads.
const bufferSize = 8 << 20

var (
	errReadOnly = errors.New("the log is open for reading only")
	errClosed   = errors.New("the log is closed")
)

// Store is an open log. It is safe for concurrent use. The caller keeps other
// processes out of its directory.
type Store struct {
	// AwaitRoom, if set before the first write, is called when the disk has no room for one.
	// It waits a while, and reports whether to try again. Otherwise the write fails.
	AwaitRoom func(full error) bool

	disk  disk
	sizes sizes

	// upkeep is held while files are made, renamed or removed. It is taken before mu.
	upkeep     sync.Mutex
	upkeepDue  signal.Signal
	stopUpkeep func()
	thrifty    atomic.Bool
	mark       mark // guarded by upkeep
	plan       movePlan

	mu         sync.Mutex
	index      index
	used       []*segment // oldest first; the last is being written
	unused     []*segment // ready, in order
	lastNumber uint64     // of the last file
	unsaved    []*replica // includes all that are marked unsaved
	written    bool       // write has been called, so AwaitRoom is set and moves may use it
	buffer     []byte
	freeBuffer func()
	// err stops all writing. After a failed write or sync nobody knows what the
	// disk holds, and a second attempt may report success for data that is gone.
	// Only a lack of room is tried again, and then by writing the whole batch.
	err error

	// writing serialises writers, who release mu while they wait for a segment.
	writing sync.Mutex
	records []record
	scratch [recordHeaderSize]byte
}

// Open opens the log in an existing directory, or starts one if that is empty.
// It cuts off a torn tail, and refuses damage with a [*DamageError].
func Open(dir string) (*Store, error) {
	s, err := open(directory(dir), defaultSizes)
	if err != nil {
		return nil, err
	}
	s.startUpkeep()
	return s, nil
}

// OpenReadOnly opens a log that no node is writing, and changes nothing on disk.
func OpenReadOnly(dir string) (*Store, error) { return openReadOnly(directory(dir)) }

func newStore(d disk, sizes sizes) *Store {
	s := &Store{disk: d, sizes: sizes, index: index{replicas: map[raftio.NodeInfo]*replica{}}, stopUpkeep: func() {}}
	s.buffer, s.freeBuffer = d.buffer(bufferSize)
	return s
}

// write makes a batch of the records that add appends durable, and applies it.
// Unsaved commit indexes go with them, or with flush, also by themselves.
// add runs with mu held. To stop the log, it sets s.err and appends nothing.
func (s *Store) write(flush bool, add func([]record) []record) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	s.written = true
	records := add(s.records[:0])
	if len(records) == 0 && (!flush || len(s.unsaved) == 0) {
		return s.err
	}
	for _, p := range s.unsaved {
		if p.unsaved {
			records, p.unsaved = append(records, stateRecord(p.id, p.state)), false
		}
	}
	clear(s.unsaved)
	s.unsaved = s.unsaved[:0]
	s.err = cmp.Or(s.writeBatch(records), s.err)
	clear(records)
	s.records = records
	return s.err
}

func (s *Store) writeBatch(records []record) error {
	size := diskSize(payloadSize(records))
	if len(s.used) == 0 || s.active().end+int64(size) > s.active().size {
		checkpoint, err := s.roll()
		if err != nil {
			return err
		}
		// A batch that is larger than even a fresh segment makes its file grow.
		records = append(checkpoint, records...)
		size = diskSize(payloadSize(records))
	}
	seg, sectors := s.active(), s.sized(size)
	encodeBatch(sectors, seg.number, records, &s.scratch)
	// A file that could not grow is written whole again, so nothing rests on the failed attempt.
	if err := s.withRoom(func() error { return seg.file.writeSynced(sectors, seg.end) }); err != nil {
		return fmt.Errorf("cannot write to %s: %w", s.disk.path(seg.name()), err)
	}
	offset := payloadAt(seg.end) + batchHeaderSize
	seg.end += int64(size)
	seg.size = max(seg.size, seg.end)
	for i := range records {
		if err := s.index.apply(&records[i], seg, offset); err != nil {
			return err
		}
		offset += int64(records[i].size())
	}
	return nil
}

func (s *Store) withRoom(write func() error) error {
	for {
		if err := write(); !errors.Is(err, syscall.ENOSPC) || s.AwaitRoom == nil || !s.AwaitRoom(err) {
			return err
		}
	}
}

func (s *Store) active() *segment { return s.used[len(s.used)-1] }

// roll moves on to the next segment, and returns the records that must start it.
func (s *Store) roll() ([]record, error) {
	for len(s.unused) < minUnused && s.err == nil {
		s.mu.Unlock()
		err := s.withRoom(func() error {
			_, err := s.keepUp()
			return err
		})
		if s.mu.Lock(); err != nil {
			return nil, err
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	start := record{kind: kindStart, numbers: [7]uint64{formatVersion, uint64(s.unused[0].size)}}
	if len(s.used) > 0 {
		start.numbers[2] = uint64(s.active().end)
	}
	s.used, s.unused = append(s.used, s.unused[0]), s.unused[1:]
	s.upkeepDue.Notify()
	return s.index.checkpoint([]record{start}), nil
}

// sized returns an aligned buffer of n bytes, valid until the next call. mu is held.
func (s *Store) sized(n int) []byte {
	if n <= len(s.buffer) {
		return s.buffer[:n]
	}
	return alignedBuffer(n)
}

// Sync saves the commit indexes, which otherwise wait for the next batch.
func (s *Store) Sync() error {
	return s.write(true, func(records []record) []record { return records })
}

// Close saves the commit indexes, and marks the end of the log.
func (s *Store) Close() error {
	s.stopUpkeep()
	err := s.Sync()
	if err == nil {
		err = s.moveMark()
	}
	if errors.Is(err, errReadOnly) {
		err = nil
	}
	return errors.Join(err, s.closeFiles())
}

func (s *Store) closeFiles() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range slices.Concat(s.used, s.unused) {
		err = errors.Join(err, seg.file.Close())
	}
	s.freeBuffer()
	s.used, s.unused, s.buffer, s.freeBuffer, s.err = nil, nil, nil, func() {}, errClosed
	return err
}
