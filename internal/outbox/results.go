package outbox

import (
	"encoding/binary"
	"slices"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/fields"
)

// markSpacing is the least distance between marks, in bytes.
const markSpacing = 4 << 10

// Results is a session's unacknowledged result records. Its client counts them,
// and not their bytes, so that it can resume at any replica even after a diverged
// leader has sent it replies of other lengths. The zero value is empty.
type Results struct {
	Queue

	first, count uint64 // the numbers of records trimmed, and ever added
	marks        []mark // some of the boundaries between those held
}

// mark says that count records end at offset.
type mark struct{ count, offset uint64 }

// Count is the number of records ever added.
func (r *Results) Count() uint64 { return r.count }

// Add appends a record.
func (r *Results) Add(kind wire.Kind, payload []byte) {
	r.count++
	r.AppendRecord(kind, payload)
}

// EndBatch notes a place up to which Acknowledge can trim without reading records.
func (r *Results) EndBatch() {
	if r.End()-r.markBefore(r.count).offset >= markSpacing {
		r.marks = append(r.marks, mark{r.count, r.End()})
	}
}

func (r *Results) markBefore(count uint64) mark {
	if held := r.marksUpTo(count); held > 0 {
		return r.marks[held-1]
	}
	return mark{r.first, r.Start()}
}

func (r *Results) marksUpTo(count uint64) int {
	i, _ := slices.BinarySearchFunc(r.marks, count, func(m mark, count uint64) int {
		if m.count <= count {
			return -1
		}
		return 1
	})
	return i
}

// Acknowledge drops most or all of the first count records. Any count is allowed.
func (r *Results) Acknowledge(count uint64) {
	to := mark{r.count, r.End()}
	if count < r.count {
		to = r.markBefore(count)
	}
	r.first, r.marks = to.count, r.marks[r.marksUpTo(count):]
	r.TrimTo(to.offset)
}

// OffsetAfter returns where the first count records end, if that place is held.
func (r *Results) OffsetAfter(count uint64) (offset uint64, ok bool) {
	if count < r.first || count > r.count {
		return 0, false
	}
	at := r.markBefore(count)
	for ; at.count < count && at.offset < r.End(); at.count++ {
		var buffer [binary.MaxVarintLen64]byte
		prefix := buffer[:min(uint64(len(buffer)), r.End()-at.offset)]
		r.CopyTo(prefix, at.offset)
		at.offset += uint64(wire.RecordSize(prefix))
	}
	return at.offset, at.offset <= r.End()
}

// Save writes the records and their numbers.
func (r *Results) Save(w *fields.Writer) {
	w.Uint(r.Start())
	w.Bytes(r.Bytes())
	w.Uint(r.first)
	w.Uint(r.count)
	w.Count(len(r.marks))
	for _, m := range r.marks {
		w.Uint(m.count)
		w.Uint(m.offset)
	}
}

// LoadResults reads what [Results.Save] wrote.
func LoadResults(in *fields.Reader) Results {
	r := Results{Queue: At(in.Uint())}
	start := r.Start()
	r.Append(in.Bytes())
	r.first, r.count = in.Uint(), in.Uint()
	in.Require(r.End() >= start, "a session's offset overflows")
	for range in.Items() {
		m := mark{in.Uint(), in.Uint()}
		in.Require(m.offset >= start && m.offset <= r.End(), "a result's offset is out of range")
		r.marks = append(r.marks, m)
	}
	return r
}
