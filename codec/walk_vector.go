package codec

func (w *walk) string(pos uint64) *fault {
	if !w.holds(pos, offsetSize) {
		return malformed("string is outside the message")
	}
	length := w.u32(pos)
	end := pos + offsetSize + length
	if !w.holds(end, 1) {
		return malformed("string runs past the end of the message")
	}
	if w.buf[end] != 0 {
		return malformed("string is not terminated")
	}
	return w.spend(length)
}

func (w *walk) vector(field *fieldLayout, pos uint64, depth int) *fault {
	if !w.holds(pos, offsetSize) {
		return malformed("vector is outside the message")
	}
	length, first, size := w.u32(pos), pos+offsetSize, uint64(field.size)
	if !w.holds(first, length*size) {
		return malformed("vector runs past the end of the message")
	}
	switch field.kind {
	case stringVector:
		return w.strings(first, length)
	case tableVector:
		return w.tablesAt(field.table, first, length, depth)
	case structVector:
		return w.spend(length * (pointerCost + size))
	default:
		return w.spend(length * size)
	}
}

func (w *walk) strings(first, length uint64) *fault {
	for i := range length {
		if f := w.string(w.follow(first + i*offsetSize)); f != nil {
			return f.atIndex(i)
		}
	}
	return w.spend(length * stringCost)
}

func (w *walk) tablesAt(t *tableLayout, first, length uint64, depth int) *fault {
	for i := range length {
		if f := w.table(t, w.follow(first+i*offsetSize), depth+1); f != nil {
			return f.atIndex(i)
		}
	}
	return w.spend(length * pointerCost)
}

// spend accounts for bytes that UnPack would allocate.
func (w *walk) spend(bytes uint64) *fault {
	if bytes > w.data {
		return malformed("shared strings or vectors unpack out of proportion to the message")
	}
	w.data -= bytes
	return nil
}
