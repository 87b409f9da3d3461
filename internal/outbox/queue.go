// Package outbox holds the part of an endless byte stream that its receiver has
// not yet acknowledged. Both directions of a session are such streams, so an
// offset is all that either end needs to resume without a gap or a repeat.
package outbox

import (
	"encoding/binary"
	"sync"

	"github.com/lockstep/lockstep/codec/wire"
)

// A queue that empties gives up a buffer larger than this, so that idle
// sessions stay small, and busy ones take it back from the pool.
const idleBufferSize = 4 << 10

var largeBuffers sync.Pool

// Queue is the bytes of a stream from [Queue.Start] to [Queue.End]. The zero
// value is empty, at offset 0. Slices that it returns are valid until it changes.
type Queue struct {
	buffer []byte
	head   int    // buffer[:head] has been trimmed
	start  uint64 // the offset of buffer[head]
}

// At returns an empty queue whose next byte has the given offset.
func At(offset uint64) Queue { return Queue{start: offset} }

// Start is the offset of the first byte held.
func (q *Queue) Start() uint64 { return q.start }

// End is the offset that the next byte will have.
func (q *Queue) End() uint64 { return q.start + uint64(q.Len()) }

// Len is the number of bytes held.
func (q *Queue) Len() int { return len(q.buffer) - q.head }

// Bytes returns all that is held.
func (q *Queue) Bytes() []byte { return q.buffer[q.head:] }

// From returns at most limit bytes, starting at an offset from Start to End.
func (q *Queue) From(offset uint64, limit int) []byte {
	rest := q.Bytes()[offset-q.start:]
	return rest[:min(len(rest), limit)]
}

// Append adds bytes at the end.
func (q *Queue) Append(b []byte) {
	q.reserve(len(b))
	q.buffer = append(q.buffer, b...)
}

// AppendRecord adds a record at the end.
func (q *Queue) AppendRecord(kind wire.Kind, payload []byte) {
	q.reserve(binary.MaxVarintLen64 + len(payload))
	q.buffer = wire.AppendRecord(q.buffer, kind, payload)
}

// TrimTo drops the bytes before offset. Any offset is allowed.
func (q *Queue) TrimTo(offset uint64) {
	offset = min(max(offset, q.start), q.End())
	q.head += int(offset - q.start)
	q.start = offset
	if q.Len() == 0 {
		q.replaceBuffer(nil)
	}
}

// Consume appends fresh, offers all that is held to use, and drops as many
// bytes as that used. Into an empty queue only what is left over is copied.
func (q *Queue) Consume(fresh []byte, use func([]byte) (int, error)) error {
	if q.Len() == 0 {
		used, err := use(fresh)
		q.start += uint64(used)
		q.Append(fresh[used:])
		return err
	}
	q.Append(fresh)
	used, err := use(q.Bytes())
	q.TrimTo(q.start + uint64(used))
	return err
}

func (q *Queue) reserve(n int) {
	if cap(q.buffer)-len(q.buffer) < n {
		q.makeRoom(n)
	}
}

// makeRoom leaves at least half the buffer free, so each byte moves a constant
// number of times on average.
func (q *Queue) makeRoom(n int) {
	size := 2*q.Len() + n
	if size <= cap(q.buffer) {
		q.buffer, q.head = append(q.buffer[:0], q.Bytes()...), 0
		return
	}
	q.replaceBuffer(append(newBuffer(max(size, 2*cap(q.buffer))), q.Bytes()...))
}

// replaceBuffer makes next the content. With nil it keeps a small buffer.
func (q *Queue) replaceBuffer(next []byte) {
	if cap(q.buffer) > idleBufferSize {
		old := q.buffer[:0]
		largeBuffers.Put(&old)
	} else if next == nil {
		next = q.buffer[:0]
	}
	q.buffer, q.head = next, 0
}

func newBuffer(size int) []byte {
	if size > idleBufferSize {
		if pooled, ok := largeBuffers.Get().(*[]byte); ok && cap(*pooled) >= size {
			return *pooled
		}
	}
	return make([]byte, 0, size)
}
