// Package protocol is the messages of a tablet. Those that carry rows are binary,
// and the coordinator's other messages are JSON. The first byte of each is its [Op].
package protocol

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// Op says what a message is. The numbers are in logs, so they are fixed.
type Op byte

// The messages and queries of a tablet.
const (
	OpWrite   Op = 1 // a [Write], answered by a [Result]
	OpRead    Op = 2 // a query: a [Read], answered by a [Page]
	OpStats   Op = 3 // a message or a query with no body, answered by [Stats]
	OpControl Op = 4 // a [Control], answered by [Progress]
	OpExport  Op = 5 // a query: an [Export], answered by a whole OpImport message
	OpImport  Op = 6 // a [Chunk], answered by [Progress]
)

// The codes with which a tablet turns away a request that may succeed elsewhere or later.
const (
	// CodeWrongTablet means that the tablet does not serve the key. Read the map again.
	CodeWrongTablet = "WRONG_TABLET"
	// CodeStaleSchema means that the tablet has a newer schema than the request. Read it again.
	CodeStaleSchema = "STALE_SCHEMA"
	// CodeCatchingUp means that the request has the newer schema, and the tablet is about to get it.
	CodeCatchingUp = "CATCHING_UP"
	// CodeMoving means that the key takes no writes while it changes hands.
	CodeMoving = "MOVING"
)

// Split returns a message's Op, which is 0 if it is empty, and its body.
func Split(msg []byte) (Op, []byte) {
	if len(msg) == 0 {
		return 0, nil
	}
	return Op(msg[0]), msg[1:]
}

// reader takes fields off a message. After a fault it yields zeros, and end reports it.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(n uint64) []byte {
	if r.failed = r.failed || n > uint64(len(r.rest)); r.failed {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if r.failed = r.failed || size <= 0; r.failed {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// upTo reads a number that may be no greater than limit.
func (r *reader) upTo(limit uint64) uint64 {
	n := r.number()
	if r.failed = r.failed || n > limit; r.failed {
		return 0
	}
	return n
}

func (r *reader) flag() bool { return r.upTo(1) == 1 }

// text returns a copy, so what is parsed may outlive the message.
func (r *reader) text() string { return string(r.take(r.number())) }

func (r *reader) slot() Slot {
	if !r.flag() {
		return Slot{}
	}
	return Slot{Present: true, Row: r.text()}
}

// more reports whether a list that runs to the end of the message has another item.
func (r *reader) more() bool { return !r.failed && len(r.rest) > 0 }

func (r *reader) end(what string) error {
	if r.failed || len(r.rest) > 0 {
		return service.Errorf(schema.CodeInvalid, "the %s is malformed", what)
	}
	return nil
}

func appendNumber(b []byte, n uint64) []byte { return binary.AppendUvarint(b, n) }

func appendFlag(b []byte, flag bool) []byte {
	if flag {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendText(b []byte, s string) []byte { return append(appendNumber(b, uint64(len(s))), s...) }

func appendSlot(b []byte, s Slot) []byte {
	if b = appendFlag(b, s.Present); s.Present {
		return appendText(b, s.Row)
	}
	return b
}
