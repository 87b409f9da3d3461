package protocol

import "github.com/lockstep/lockstep/examples/tablets/schema"

// Cursor is a place in what a move copies: first the range's rows in order of key,
// and then the keys that have changed since the move began, in order of change.
type Cursor struct {
	Key     schema.Key `json:"key,omitzero"`     // the next row
	Scanned bool       `json:"scanned,omitzero"` // there is no next row
	Change  uint64     `json:"change,omitzero"`  // the last change that has been copied
}

// Record is the latest write of one writer.
type Record struct {
	Writer, Sequence uint64
	Outcome          Outcome
}

// Memory is what a tablet remembers of writes, so that it can tell a retry from a new one.
type Memory struct {
	// Forgotten is the greatest sequence of any record that has been dropped.
	Forgotten uint64
	Records   []Record
}

// Chunk is a bounded part of a move's data.
type Chunk struct {
	Move     uint64
	From, To Cursor
	// CaughtUp means that the source had nothing more at the time.
	CaughtUp bool
	// Last means that it never will. Only the last chunk has a Layout and a Memory.
	Last    bool
	Layout  schema.Layout
	Memory  Memory
	Entries []Entry
}

// Message returns the whole message.
func (c *Chunk) Message() []byte {
	b := appendCursor(appendCursor(appendNumber([]byte{byte(OpImport)}, c.Move), c.From), c.To)
	if b = appendFlag(appendFlag(b, c.CaughtUp), c.Last); c.Last {
		b = c.Memory.Append(appendText(b, string(ToJSON(c.Layout))))
	}
	return appendEntries(b, c.Entries)
}

// ParseChunk reads the body of an [OpImport].
func ParseChunk(body []byte) (c Chunk, err error) {
	r := reader{rest: body}
	c = Chunk{Move: r.number(), From: r.cursor(), To: r.cursor(), CaughtUp: r.flag(), Last: r.flag()}
	if c.Last {
		if c.Layout, err = FromJSON[schema.Layout](r.take(r.number())); err != nil {
			return c, err
		}
		c.Memory = r.memory()
	}
	c.Entries = r.entries()
	return c, r.end("chunk")
}

// Append appends the memory to b.
func (m Memory) Append(b []byte) []byte {
	b = appendNumber(appendNumber(b, m.Forgotten), uint64(len(m.Records)))
	for _, record := range m.Records {
		b = append(appendNumber(appendNumber(b, record.Writer), record.Sequence), byte(record.Outcome))
	}
	return b
}

// ParseMemory reads what [Memory.Append] wrote.
func ParseMemory(b []byte) (Memory, error) {
	r := reader{rest: b}
	memory := r.memory()
	return memory, r.end("memory of writes")
}

func (r *reader) memory() Memory {
	memory := Memory{Forgotten: r.number()}
	for count := r.number(); count > 0 && !r.failed; count-- {
		memory.Records = append(memory.Records, Record{r.number(), r.number(), Outcome(r.upTo(uint64(Mismatch)))})
	}
	return memory
}

func appendCursor(b []byte, c Cursor) []byte {
	return appendNumber(appendFlag(appendText(b, string(c.Key)), c.Scanned), c.Change)
}

func (r *reader) cursor() Cursor { return Cursor{schema.Key(r.text()), r.flag(), r.number()} }
