package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/lockstep/lockstep/codec"
)

// Kind says what a record's payload holds.
type Kind uint8

// The kinds of request. Each request gets one result, in order.
const (
	Message      Kind = iota // a message or a query
	KeyedMessage             // name: the idempotency key; then the message
	Watch                    // varint: the stream; name: the topic; then a message, which may be empty
	Unwatch                  // varint: the stream
	Close                    // nothing
)

// The kinds of result.
const (
	Reply     Kind = iota // the service's reply
	Failure               // name: the code; then the text
	Refused               // why the service was not called
	KeyReused             // nothing; the service was not called
)

// Event is the kind of every record in a stream of events.
const Event Kind = 0

// OwnStream is the id of the stream that a session's Send and Subscribe feed.
// Other ids are chosen by the client, one for each Watch.
const OwnStream = 0

// EventSize is what an event counts towards a stream's lag. The overhead makes
// the limit bound memory for empty events too.
func EventSize(payload []byte) int { return len(payload) + 48 }

const (
	kindBits = 3

	// MaxNameSize limits an idempotency key, an error code or a watched topic.
	MaxNameSize = 1024
	// MaxEnvelopeSize bounds what a record adds to the message inside it.
	MaxEnvelopeSize = MaxNameSize + 3*binary.MaxVarintLen64
)

// ErrBadRecord reports a record that cannot be parsed or is past its limit.
var ErrBadRecord = fmt.Errorf("%w: bad or oversized record", codec.ErrMalformed)

// AppendRecord appends a record: its prefix, and the payload.
func AppendRecord(dst []byte, kind Kind, payload []byte) []byte {
	return append(AppendPrefix(dst, kind, len(payload)), payload...)
}

// AppendPrefix appends the varint length<<3|kind.
func AppendPrefix(dst []byte, kind Kind, length int) []byte {
	return binary.AppendUvarint(dst, uint64(length)<<kindBits|uint64(kind))
}

// RecordSize is that of the record that b begins, or 0 if b does not tell.
func RecordSize(b []byte) int {
	prefix, size := binary.Uvarint(b)
	return max(size, 0) + int(prefix>>kindBits)
}

// NextRecord parses the record at the start of b. size is 0 if b ends before
// the record does. A payload longer than limit is an error as soon as its
// length is known. The payload aliases b, and cannot be resliced past its end.
func NextRecord(b []byte, limit int) (kind Kind, payload []byte, size int, err error) {
	var prefix uint64
	var start int
	if len(b) >= 2 && b[0] >= 0x80 && b[1] < 0x80 { // payloads of 16 to 2,047 bytes
		prefix, start = uint64(b[0]&0x7f)|uint64(b[1])<<7, 2
	} else {
		prefix, start = binary.Uvarint(b)
	}
	if start < 0 || prefix>>kindBits > uint64(limit) {
		return 0, nil, 0, ErrBadRecord
	}
	end := start + int(prefix>>kindBits)
	if start == 0 || end > len(b) {
		return 0, nil, 0, nil
	}
	return Kind(prefix & (1<<kindBits - 1)), b[start:end:end], end, nil
}

// CutRecord is [NextRecord] for a body that must hold whole records.
func CutRecord(b []byte) (kind Kind, payload, rest []byte, err error) {
	kind, payload, size, err := NextRecord(b, len(b))
	if size == 0 {
		err = ErrBadRecord
	}
	return kind, payload, b[size:], err
}

// AppendName appends a name with its length.
func AppendName(dst []byte, name string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(name))), name...)
}

// CutName splits a payload that starts with a name.
func CutName(payload []byte) (name string, rest []byte, err error) {
	length, rest, err := CutVarint(payload)
	if err != nil || length > uint64(min(len(rest), MaxNameSize)) {
		return "", nil, ErrBadRecord
	}
	return string(rest[:length]), rest[length:], nil
}

// CutVarint splits a payload that starts with a varint.
func CutVarint(payload []byte) (value uint64, rest []byte, err error) {
	value, size := binary.Uvarint(payload)
	if size <= 0 {
		return 0, nil, ErrBadRecord
	}
	return value, payload[size:], nil
}

// WatchEnvelope returns what precedes the message in a [Watch] request.
func WatchEnvelope(stream uint64, topic string) []byte {
	return AppendName(binary.AppendUvarint(nil, stream), topic)
}
