package protocol

// Slot is what a key holds: an encoded row, or nothing.
type Slot struct {
	Present bool
	Row     string
}

// Write is a put, a delete or a compare-and-set.
type Write struct {
	// Writer is a random id. A writer has one write in progress at a time.
	Writer uint64
	// Sequence rises with each of a writer's writes, and is the same in every attempt at one.
	// It is near the time in Unix microseconds, so that a tablet can forget the oldest writers.
	Sequence uint64
	// Version is that of the schema under which the rows were encoded.
	Version uint64
	Key     string
	New     Slot
	// Conditional makes the write depend on the key's holding Old.
	Conditional bool
	Old         Slot
}

// Append appends the whole message to b.
func (w *Write) Append(b []byte) []byte {
	b = appendNumber(appendNumber(appendNumber(append(b, byte(OpWrite)), w.Writer), w.Sequence), w.Version)
	b = appendFlag(appendSlot(appendText(b, w.Key), w.New), w.Conditional)
	if w.Conditional {
		b = appendSlot(b, w.Old)
	}
	return b
}

// ParseWrite reads the body of an [OpWrite].
func ParseWrite(body []byte) (Write, error) {
	r := reader{rest: body}
	w := Write{Writer: r.number(), Sequence: r.number(), Version: r.number(), Key: r.text(), New: r.slot(), Conditional: r.flag()}
	if w.Conditional {
		w.Old = r.slot()
	}
	return w, r.end("write")
}

// Outcome is what a write did.
type Outcome byte

const (
	// WasAbsent and WasPresent mean that it was applied, and say what the key held before.
	WasAbsent Outcome = iota
	WasPresent
	// Mismatch means that its condition did not hold.
	Mismatch
	// Untimely means that this attempt was not applied, and the tablet cannot tell whether an earlier one was:
	// the sequence is behind what it remembers, or too far ahead of its clock.
	Untimely
)

// Result is the reply to a [Write].
type Result struct {
	Outcome Outcome
	// Now comes with Untimely, and is a sequence that the tablet would take from a new writer.
	Now uint64
}

// Append appends the reply to b.
func (r Result) Append(b []byte) []byte { return appendNumber(append(b, byte(r.Outcome)), r.Now) }

// ParseResult reads the reply to an [OpWrite].
func ParseResult(reply []byte) (Result, error) {
	r := reader{rest: reply}
	result := Result{Outcome: Outcome(r.upTo(uint64(Untimely))), Now: r.number()}
	return result, r.end("result")
}
