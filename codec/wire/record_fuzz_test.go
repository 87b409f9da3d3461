package wire_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/service"
)

func FuzzRecord(f *testing.F) {
	f.Add(wire.AppendRecord(nil, wire.Watch, wire.WatchEnvelope(1, "topic")), uint16(100))
	f.Add(wire.AppendRecord(nil, wire.Failure, wire.AppendName(nil, "A_CODE_OF_SOME_LENGTH")), uint16(100))
	f.Add(binary.AppendUvarint(nil, 1<<63), uint16(0))
	f.Fuzz(func(t *testing.T, data []byte, limit uint16) {
		kind, payload, size, err := wire.NextRecord(data, int(limit))
		if size == 0 {
			return
		}
		prefix, start := binary.Uvarint(data) // the plain twin of NextRecord's short cut
		if err != nil || len(payload) > int(limit) || prefix != uint64(len(payload))<<3|uint64(kind) ||
			!bytes.Equal(payload, data[start:size]) || wire.RecordSize(data) != size {
			t.Fatalf("kind %d, %d bytes of payload, size %d: %v", kind, len(payload), size, err)
		}
		if _, _, rest, err := wire.CutRecord(data); err != nil || len(rest) != len(data)-size {
			t.Fatalf("CutRecord leaves %d bytes: %v", len(rest), err)
		}
		if name, rest, err := wire.CutName(payload); err == nil && (len(name) > wire.MaxNameSize || !bytes.HasSuffix(payload, append([]byte(name), rest...))) {
			t.Fatalf("the name %q and %q are not the payload's", name, rest)
		}
		failure := wire.DecodeError(kind, payload)
		if _, coded := errors.AsType[*service.Error](failure); failure == nil || coded && kind != wire.Failure {
			t.Fatalf("kind %d decodes as %#v", kind, failure)
		}
	})
}
