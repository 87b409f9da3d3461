package protocol

// MaxPageRows limits the rows of one [Page].
const MaxPageRows = 4096

// Read is a get or, with a Limit, one page of a scan.
type Read struct {
	Version uint64
	// Key is the key to get, or the first to scan. The tablet must serve it.
	Key string
	// End is where a scan stops. Empty is no end.
	End   string
	Limit int
}

// Append appends the whole query to b.
func (q *Read) Append(b []byte) []byte {
	b = appendText(appendNumber(append(b, byte(OpRead)), q.Version), q.Key)
	return appendNumber(appendText(b, q.End), uint64(q.Limit))
}

// ParseRead reads the body of an [OpRead].
func ParseRead(body []byte) (Read, error) {
	r := reader{rest: body}
	q := Read{Version: r.number(), Key: r.text(), End: r.text(), Limit: int(r.upTo(MaxPageRows))}
	return q, r.end("read")
}

// Entry is a key and what it holds.
type Entry struct {
	Key string
	Slot
}

// Append appends the entry to b.
func (e Entry) Append(b []byte) []byte { return appendSlot(appendText(b, e.Key), e.Slot) }

// ParseEntry reads what [Entry.Append] wrote.
func ParseEntry(b []byte) (Entry, error) {
	r := reader{rest: b}
	entry := Entry{r.text(), r.slot()}
	return entry, r.end("entry")
}

// Page answers a [Read].
type Page struct {
	// Next is where the scan goes on, in this tablet or another. It is empty at the end.
	Next    string
	Entries []Entry
}

// Append appends the answer to b.
func (p Page) Append(b []byte) []byte { return appendEntries(appendText(b, p.Next), p.Entries) }

// ParsePage reads the answer to an [OpRead].
func ParsePage(answer []byte) (Page, error) {
	r := reader{rest: answer}
	page := Page{Next: r.text(), Entries: r.entries()}
	return page, r.end("page")
}

func appendEntries(b []byte, entries []Entry) []byte {
	for _, entry := range entries {
		b = entry.Append(b)
	}
	return b
}

func (r *reader) entries() (entries []Entry) {
	for r.more() {
		entries = append(entries, Entry{r.text(), r.slot()})
	}
	return entries
}
