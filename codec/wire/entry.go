package wire

import (
	"encoding/binary"
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/wire/fb"
)

// An entry is its format version in one byte, the body, the Entry table, and
// the table's length in 32 bits, little-endian. The table comes last so that
// requests can be copied straight to their place while it is still unknown.
const (
	entryFormat      = 1
	entryTrailerSize = 4
)

var entryVerifier = codec.MustVerifier(fb.Schema, "fb.Entry")

// EntryBuilder encodes one entry after another in the same buffer.
type EntryBuilder struct {
	// Entry is the table under construction.
	Entry fb.EntryT

	builder *flatbuffers.Builder
	encoded []byte
}

// NewEntryBuilder returns a builder of an empty entry.
func NewEntryBuilder() *EntryBuilder {
	return &EntryBuilder{builder: flatbuffers.NewBuilder(256), encoded: []byte{entryFormat}}
}

// AddBatch adds a session's batch and its request bytes.
func (b *EntryBuilder) AddBatch(batch *fb.BatchT, requests []byte) {
	copy(b.ReserveBatch(batch, len(requests)), requests)
}

// ReserveBatch adds a batch of the given length, and returns the place of its
// request bytes, for the caller to fill at once.
func (b *EntryBuilder) ReserveBatch(batch *fb.BatchT, length int) []byte {
	batch.Length = uint32(length)
	b.Entry.Batches = append(b.Entry.Batches, batch)
	return extend(&b.encoded, length)
}

// Finish returns the entry, valid until the next AddBatch or Finish, and begins an empty one.
func (b *EntryBuilder) Finish() []byte {
	b.builder.Reset()
	b.builder.Finish(b.Entry.Pack(b.builder))
	table := b.builder.FinishedBytes()
	entry := binary.LittleEndian.AppendUint32(append(b.encoded, table...), uint32(len(table)))
	b.Entry, b.encoded = fb.EntryT{}, entry[:1]
	return entry
}

// DecodeEntry returns an entry's table and its body, which aliases data and
// holds exactly the requests of the batches, in their order.
func DecodeEntry(data []byte) (*fb.EntryT, []byte, error) {
	if len(data) < 1+entryTrailerSize {
		return nil, nil, fmt.Errorf("%w: a log entry of %d bytes", codec.ErrMalformed, len(data))
	}
	if data[0] != entryFormat {
		return nil, nil, fmt.Errorf("a log entry has format version %d and this binary reads version %d: use a newer binary", data[0], entryFormat)
	}
	tableEnd := len(data) - entryTrailerSize
	tableStart := tableEnd - int(binary.LittleEndian.Uint32(data[tableEnd:]))
	if tableStart < 1 {
		return nil, nil, fmt.Errorf("%w: a log entry is shorter than its table", codec.ErrMalformed)
	}
	table, err := entryVerifier.Read(data[tableStart:tableEnd], fb.GetRootAsEntry)
	if err != nil {
		return nil, nil, fmt.Errorf("log entry: %w", err)
	}
	entry, body := table.UnPack(), data[1:tableStart:tableStart]
	described := 0
	for _, batch := range entry.Batches {
		described += int(batch.Length)
	}
	if described != len(body) {
		return nil, nil, fmt.Errorf("%w: a log entry describes %d bytes and holds %d", codec.ErrMalformed, described, len(body))
	}
	return entry, body, nil
}
