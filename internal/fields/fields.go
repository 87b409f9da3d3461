// Package fields streams the framework's own state into a snapshot and back,
// one value at a time, so that no table has to fit in a single buffer.
// Errors are sticky: code reads or writes straight through and checks once.
package fields

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/lockstep/lockstep/snapshot"
)

// Writer writes values. Its errors surface when the snapshot is closed.
type Writer struct {
	out     *snapshot.Writer
	scratch []byte
}

// NewWriter returns a writer that appends to out.
func NewWriter(out *snapshot.Writer) *Writer { return &Writer{out: out} }

// Uint writes an unsigned integer.
func (w *Writer) Uint(v uint64) {
	w.scratch = binary.AppendUvarint(w.scratch[:0], v)
	_, _ = w.out.Write(w.scratch)
}

// Count announces n items, for [Reader.Items].
func (w *Writer) Count(n int) { w.Uint(uint64(n)) }

// Bool writes a flag.
func (w *Writer) Bool(v bool) {
	if v {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// Time writes any instant, also one that overflows UnixNano.
func (w *Writer) Time(t time.Time) {
	w.Uint(uint64(t.Unix()))
	w.Uint(uint64(t.Nanosecond()))
}

// Bytes writes b with its length.
func (w *Writer) Bytes(b []byte) { _ = w.out.WriteRecord(b) }

// String writes s with its length.
func (w *Writer) String(s string) {
	w.scratch = append(w.scratch[:0], s...)
	w.Bytes(w.scratch)
}

// Reader reads what a [Writer] wrote. After an error it returns zero values.
type Reader struct {
	in  *snapshot.Reader
	err error
}

// NewReader returns a reader that consumes in.
func NewReader(in *snapshot.Reader) *Reader { return &Reader{in: in} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Require fails the read, for the given reason, unless ok.
func (r *Reader) Require(ok bool, reason string) {
	if !ok {
		r.fail(errors.New(reason))
	}
}

// RequireEnd fails the read unless everything has been read.
func (r *Reader) RequireEnd() {
	_, err := r.in.ReadByte()
	r.Require(err != nil, "it holds more than its counts say")
	if !errors.Is(err, io.EOF) {
		r.fail(err)
	}
}

func (r *Reader) fail(err error) {
	if err == nil || r.err != nil {
		return
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if !errors.Is(err, snapshot.ErrDamaged) {
		err = fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
	}
	r.err = err
}

// Uint reads an unsigned integer.
func (r *Reader) Uint() uint64 {
	if r.err != nil {
		return 0
	}
	v, err := binary.ReadUvarint(r.in)
	r.fail(err)
	return v
}

// Items reads a count and yields once for each item, stopping at an error.
func (r *Reader) Items() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := range r.Uint() {
			if r.err != nil || !yield(i) {
				return
			}
		}
	}
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Time reads an instant, in UTC.
func (r *Reader) Time() time.Time { return time.Unix(int64(r.Uint()), int64(r.Uint())).UTC() }

// Bytes reads a byte string that the caller may keep.
func (r *Reader) Bytes() []byte {
	if r.err != nil {
		return nil
	}
	b, err := r.in.ReadRecord()
	r.fail(err)
	return b
}

// String reads a string.
func (r *Reader) String() string { return string(r.Bytes()) }
