package snapshot

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

var errClosed = errors.New("snapshot: write after the snapshot was finished")

// Writer writes a snapshot. After a failure every call returns that error, and
// the snapshot is discarded even if the service ignores it.
type Writer struct {
	out      io.Writer
	version  uint32
	block    []byte // room for the length, then the bytes not yet flushed
	checksum uint32
	err      error
}

// NewWriter starts a snapshot of the given service version. Lockstep makes the
// writer that a service gets; call this only in tests and tools.
func NewWriter(out io.Writer, version uint32) *Writer {
	w := &Writer{out: out, version: version, block: make([]byte, wordSize, 512)}
	header := binary.LittleEndian.AppendUint32([]byte(magic), formatVersion)
	w.emit(binary.LittleEndian.AppendUint32(header, version))
	return w
}

// Version is the service version whose layout the service must write.
func (w *Writer) Version() uint32 { return w.version }

// Write implements [io.Writer]. It is buffered.
func (w *Writer) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && w.err == nil {
		n := min(len(p)-written, wordSize+maxBlockSize-len(w.block))
		w.block = append(w.block, p[written:written+n]...)
		written += n
		if len(w.block) == wordSize+maxBlockSize {
			w.flush()
		}
	}
	return written, w.err
}

// WriteRecord writes p so that [Reader.ReadRecord] returns exactly p.
func (w *Writer) WriteRecord(p []byte) error {
	var length [binary.MaxVarintLen64]byte
	_, _ = w.Write(binary.AppendUvarint(length[:0], uint64(len(p)))) // the error is sticky
	_, err := w.Write(p)
	return err
}

// Close ends the snapshot. A service need not call it.
func (w *Writer) Close() error {
	if errors.Is(w.err, errClosed) {
		return nil
	}
	if len(w.block) > wordSize {
		w.flush()
	}
	w.flush() // an empty block marks the end
	if w.err != nil {
		return w.err
	}
	w.err = errClosed
	return nil
}

func (w *Writer) flush() {
	binary.LittleEndian.PutUint32(w.block, uint32(len(w.block)-wordSize))
	w.block = w.emit(w.block)[:wordSize]
}

// emit writes part and its checksum, and returns the buffer for reuse.
func (w *Writer) emit(part []byte) []byte {
	w.checksum = crc32.Update(w.checksum, castagnoli, part)
	part = binary.LittleEndian.AppendUint32(part, w.checksum)
	if w.err == nil {
		_, w.err = w.out.Write(part)
	}
	return part
}
