// Package outbox holds the parts of an endless byte stream that are still needed:
// by its sender until they are acknowledged, and by its receiver until they can be
// used. Both directions of a session are such streams, so an offset is all that
// either end needs to resume without a gap or a repeat.
package outbox

import (
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/lockstep/lockstep/codec/wire"
)

const (
	chunkSize = 32 << 10
	// smallSize is the most that an idle queue keeps, and that a busy one holds
	// before it takes whole chunks.
	smallSize = 2 << 10
)

type chunk = [chunkSize]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// Queue is the bytes of a stream from [Queue.Start] to [Queue.End]. It holds them
// in chunks, so none is ever moved. The zero value is empty, at offset 0.
type Queue struct {
	full []*chunk
	tail []byte // follows full; it is a chunk too, unless full is empty and it is small
	head int    // the bytes of the first chunk that have been trimmed
	base uint64 // the offset of tail[0]
}

// At returns an empty queue whose next byte has the given offset.
func At(offset uint64) Queue { return Queue{base: offset} }

// Start is the offset of the first byte held.
func (q *Queue) Start() uint64 { return q.End() - uint64(q.Len()) }

// End is the offset that the next byte will have.
func (q *Queue) End() uint64 { return q.base + uint64(len(q.tail)) }

// Len is the number of bytes held.
func (q *Queue) Len() int { return len(q.full)*chunkSize + len(q.tail) - q.head }

// from returns some of the bytes from offset on, which is held.
func (q *Queue) from(offset uint64) []byte {
	at := q.head + int(offset-q.Start())
	if at/chunkSize < len(q.full) {
		return q.full[at/chunkSize][at%chunkSize:]
	}
	return q.tail[at%chunkSize:]
}

// CopyTo fills dst with the bytes from offset on, which must all be held.
func (q *Queue) CopyTo(dst []byte, offset uint64) {
	for done := 0; done < len(dst); {
		done += copy(dst[done:], q.from(offset+uint64(done)))
	}
}

// Checksum is the CRC-32 of the bytes from offset on, which must all be held.
func (q *Queue) Checksum(offset uint64) (sum uint32) {
	for offset < q.End() {
		part := q.from(offset)
		sum, offset = crc32.Update(sum, crc32.IEEETable, part), offset+uint64(len(part))
	}
	return sum
}

// Bytes returns a copy of all that is held.
func (q *Queue) Bytes() []byte {
	held := make([]byte, q.Len())
	q.CopyTo(held, q.Start())
	return held
}

// Append adds bytes at the end.
func (q *Queue) Append(b []byte) {
	if len(b) > cap(q.tail)-len(q.tail) && cap(q.tail) < chunkSize {
		if size := len(q.tail) + len(b); size <= smallSize {
			q.tail = append(make([]byte, 0, min(2*size+64, smallSize)), q.tail...)
		} else {
			q.tail = append(newChunk(), q.tail...)
		}
	}
	for {
		n := min(len(b), cap(q.tail)-len(q.tail))
		if q.tail, b = append(q.tail, b[:n]...), b[n:]; len(b) == 0 {
			return
		}
		q.full, q.tail, q.base = append(q.full, (*chunk)(q.tail)), newChunk(), q.base+chunkSize
	}
}

func newChunk() []byte {
	c, _ := chunks.Get().(*chunk)
	return c[:0]
}

// AppendRecord adds a record at the end.
func (q *Queue) AppendRecord(kind wire.Kind, payload []byte) {
	if binary.MaxVarintLen64+len(payload) <= cap(q.tail)-len(q.tail) {
		q.tail = q.tail[:len(wire.AppendRecord(q.tail, kind, payload))] // in place, so the pointer need not be stored
		return
	}
	var prefix [binary.MaxVarintLen64]byte
	q.Append(wire.AppendPrefix(prefix[:0], kind, len(payload)))
	q.Append(payload)
}

// TrimTo drops the bytes before offset. Any offset is allowed.
func (q *Queue) TrimTo(offset uint64) {
	q.head += int(min(max(offset, q.Start()), q.End()) - q.Start())
	for ; len(q.full) > 0 && q.head >= chunkSize; q.head -= chunkSize {
		chunks.Put(q.full[0])
		q.full[0], q.full = nil, q.full[1:]
	}
	if q.Len() > 0 {
		return
	}
	q.base, q.head, q.tail = q.End(), 0, q.tail[:0]
	if cap(q.tail) == chunkSize {
		chunks.Put((*chunk)(q.tail[:chunkSize]))
		q.full, q.tail = nil, nil
	}
}
