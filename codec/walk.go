package codec

import (
	"encoding/binary"
	"strconv"
)

// A walk visits all that the generated code can reach in one message.
//
// Positions are 64 bits wide, so a sum that would wrap in the runtime's 32 lands
// outside the message here. Offsets therefore lead only forward, never in a
// cycle. Alignment is not checked, because the runtime reads byte by byte.
type walk struct {
	buf    []byte
	tables int    // how many more may be visited
	data   uint64 // how many more bytes of strings and vectors may be
}

func newWalk(buf []byte) walk {
	return walk{buf: buf, tables: len(buf) / bytesPerTable, data: uint64(len(buf)) * maxExpansion}
}

func (w *walk) holds(pos, size uint64) bool { return pos+size <= uint64(len(w.buf)) }
func (w *walk) u16(pos uint64) uint64       { return uint64(binary.LittleEndian.Uint16(w.buf[pos:])) }
func (w *walk) u32(pos uint64) uint64       { return uint64(binary.LittleEndian.Uint32(w.buf[pos:])) }

// follow returns the target of the offset at pos, which must be in the message.
func (w *walk) follow(pos uint64) uint64 { return pos + w.u32(pos) }

func (w *walk) message(root *tableLayout, identifier string) *fault {
	switch {
	case len(w.buf) > maxMessageSize:
		return malformed("message is 2 GiB or larger")
	case !w.holds(0, offsetSize+uint64(len(identifier))):
		return malformed("message is too short")
	case identifier != "" && string(w.buf[offsetSize:][:identifierSize]) != identifier:
		return malformed("file identifier is not " + strconv.Quote(identifier))
	}
	return w.table(root, w.follow(0), 1)
}

func (w *walk) table(t *tableLayout, pos uint64, depth int) *fault {
	if depth > maxDepth {
		return malformed("tables nest more than " + strconv.Itoa(maxDepth) + " deep")
	}
	if w.tables--; w.tables < 0 {
		return malformed("shared tables unpack out of proportion to the message")
	}
	vt, f := w.vtable(pos)
	if f != nil {
		return f
	}
	for i := range t.fields {
		field := &t.fields[i]
		switch offset := vt.offset(field.slot); {
		case offset == 0 && field.required:
			f = malformed("required field is missing")
		case field.kind == unionField:
			f = w.union(field, vt, pos, depth)
		case offset == 0:
		case field.kind != inlineField:
			f = w.reference(field, pos+offset, depth)
		case !w.holds(pos+offset, uint64(field.size)):
			f = malformed("field is outside the message")
		}
		if f != nil {
			return f.within(".", field.name)
		}
	}
	return nil
}

// A vtable holds the offsets of a table's fields. The table size in its header
// is ignored: the runtime never reads it, and the Go builder shares a vtable
// between tables of different sizes.
type vtable []byte

// offset returns a field's distance from its table, or zero if it is absent.
func (vt vtable) offset(slot uint16) uint64 {
	if int(slot)+slotSize > len(vt) {
		return 0
	}
	return uint64(binary.LittleEndian.Uint16(vt[slot:]))
}

func (w *walk) vtable(table uint64) (vtable, *fault) {
	if !w.holds(table, offsetSize) {
		return nil, malformed("table is outside the message")
	}
	signed := int64(table) - int64(int32(w.u32(table)))
	pos := uint64(signed)
	if signed < 0 || !w.holds(pos, vtableHeader) {
		return nil, malformed("vtable is outside the message")
	}
	size := w.u16(pos)
	// Given an odd size, the runtime reads a last slot that ends past the vtable.
	if size < vtableHeader || size%slotSize != 0 || !w.holds(pos, size) {
		return nil, malformed("vtable has an invalid size")
	}
	return w.buf[pos : pos+size], nil
}

// reference checks the offset at pos and the string, table or vector it leads to.
func (w *walk) reference(field *fieldLayout, pos uint64, depth int) *fault {
	if !w.holds(pos, offsetSize) {
		return malformed("field is outside the message")
	}
	switch target := w.follow(pos); field.kind {
	case stringField:
		return w.string(target)
	case tableField:
		return w.table(field.table, target, depth+1)
	default:
		return w.vector(field, target, depth)
	}
}
