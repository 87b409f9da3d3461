package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"slices"
)

// Reader reads a snapshot. It returns [io.EOF] only at the true end.
type Reader struct {
	in       io.Reader
	version  uint32
	buffer   []byte
	unread   []byte // the checked bytes of the current block that are left
	checksum uint32
	offset   int64 // of the next byte of in, for messages
	err      error
}

// NewReader opens a snapshot, and never reads in past its end. Lockstep makes
// the reader that a service gets; call this only in tests and tools.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: in}
	header, err := r.take(headerSize)
	if err != nil {
		return nil, err
	}
	if string(header[:len(magic)]) != magic {
		return nil, fmt.Errorf("%w: it does not start like a Lockstep snapshot", ErrDamaged)
	}
	format := binary.LittleEndian.Uint32(header[len(magic):])
	r.version = binary.LittleEndian.Uint32(header[len(magic)+wordSize:])
	r.checksum = crc32.Checksum(header, castagnoli)
	if _, err := r.takeChecked(0); err != nil {
		return nil, err
	}
	if format != formatVersion {
		return nil, fmt.Errorf("the snapshot has format version %d and this binary reads version %d: use a newer binary", format, formatVersion)
	}
	return r, nil
}

// Version is the service version whose layout the snapshot has.
func (r *Reader) Version() uint32 { return r.version }

// Read implements [io.Reader].
func (r *Reader) Read(p []byte) (int, error) {
	if err := r.fill(); err != nil {
		return 0, err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// ReadByte implements [io.ByteReader], which keeps decoders such as
// encoding/gob from reading ahead.
func (r *Reader) ReadByte() (byte, error) {
	if err := r.fill(); err != nil {
		return 0, err
	}
	b := r.unread[0]
	r.unread = r.unread[1:]
	return b, nil
}

// ReadRecord returns the next record, which the caller may keep, or [io.EOF]
// after the last.
func (r *Reader) ReadRecord() ([]byte, error) {
	length, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	// Memory follows the bytes that are really there, not the stated length.
	record := make([]byte, 0, min(length, maxBlockSize))
	for missing := length; missing > 0; missing = length - uint64(len(record)) {
		if err := r.fill(); errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("snapshot ends inside a record of %d bytes; was it written with WriteRecord? %w", length, io.ErrUnexpectedEOF)
		} else if err != nil {
			return nil, err
		}
		n := min(missing, uint64(len(r.unread)))
		if uint64(cap(record)-len(record)) < n {
			record = slices.Grow(record, int(min(missing, uint64(len(record)))))
		}
		record = append(record, r.unread[:n]...)
		r.unread = r.unread[n:]
	}
	return slices.Clip(record), nil
}

// Records yields the remaining records. An error is the last thing yielded.
func (r *Reader) Records() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for {
			record, err := r.ReadRecord()
			if errors.Is(err, io.EOF) || !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// fill makes unread non-empty, or says why it cannot.
func (r *Reader) fill() error {
	if len(r.unread) > 0 {
		return nil
	}
	if r.err == nil {
		r.unread, r.err = r.nextBlock()
	}
	return r.err
}

func (r *Reader) nextBlock() ([]byte, error) {
	word, err := r.take(wordSize)
	if err != nil {
		return nil, err
	}
	r.checksum = crc32.Update(r.checksum, castagnoli, word)
	length := binary.LittleEndian.Uint32(word)
	if length > maxBlockSize {
		return nil, fmt.Errorf("%w: impossible block length before byte %d", ErrDamaged, r.offset)
	}
	block, err := r.takeChecked(int(length))
	if err == nil && length == 0 {
		err = io.EOF
	}
	return block, err
}

// takeChecked reads n bytes and the checksum behind them.
func (r *Reader) takeChecked(n int) ([]byte, error) {
	part, err := r.take(n + wordSize)
	if err != nil {
		return nil, err
	}
	r.checksum = crc32.Update(r.checksum, castagnoli, part[:n])
	if r.checksum != binary.LittleEndian.Uint32(part[n:]) {
		return nil, fmt.Errorf("%w: wrong checksum before byte %d", ErrDamaged, r.offset)
	}
	return part[:n], nil
}

func (r *Reader) take(n int) ([]byte, error) {
	r.buffer = slices.Grow(r.buffer[:0], n)[:n]
	read, err := io.ReadFull(r.in, r.buffer)
	r.offset += int64(read)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%w: it is cut off at byte %d", ErrDamaged, r.offset)
	}
	return r.buffer, err
}
