package codec

import "strconv"

// union checks a union's type and value together. Either both are present or
// neither is, so a caller that switches on the type can rely on the value.
func (w *walk) union(field *fieldLayout, vt vtable, table uint64, depth int) *fault {
	typ := 0
	if offset := vt.offset(field.slot - slotSize); offset != 0 {
		if !w.holds(table+offset, 1) {
			return malformed("union type is outside the message")
		}
		typ = int(w.buf[table+offset])
	}
	offset := vt.offset(field.slot)
	switch {
	case typ == 0 && offset == 0:
		return nil
	case typ == 0:
		return malformed("union has a value but no type")
	case offset == 0:
		return malformed("union has a type but no value")
	case !w.holds(table+offset, offsetSize):
		return malformed("field is outside the message")
	}
	value := w.follow(table + offset)

	if typ < len(field.members) && field.members[typ].table != nil {
		member := &field.members[typ]
		if f := w.table(member.table, value, depth+1); f != nil {
			return f.within("(", member.name, ")")
		}
		return nil
	}
	// A member from a newer schema unpacks to nil, which a required field never may.
	if field.required {
		return malformed("required union has unknown type " + strconv.Itoa(typ))
	}
	_, f := w.vtable(value)
	return f
}
