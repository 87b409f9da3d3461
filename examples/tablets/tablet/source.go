package tablet

import (
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// stage is how far a tablet is with giving a range away.
type stage uint8

const (
	idle     stage = iota
	offered        // it serves the range, and notes what changes
	sealed         // it serves only reads, which are current since nobody takes writes
	released       // it serves nothing of the range, so the target may
)

// exporting is a tablet's part as the source of a move.
type exporting struct {
	Stage stage        `json:"stage"`
	Range schema.Range `json:"range"`
	// ScanEnd is past every row that there was at the offer. Later ones are among the
	// changes, so a writer of rising keys cannot keep the scan from ending.
	ScanEnd schema.Key `json:"scan_end"`
}

func (e *exporting) covers(key string) bool { return e.Stage != idle && e.Range.Contains(key) }

// offer begins to give away the tablet's upper part, or all of it.
func (t *tablet) offer(control protocol.Control) error {
	if t.moving() || t.admit(string(control.Range.Start)) != nil || control.Range.End != t.Range.End {
		return outOfTurn(control)
	}
	last, _, _ := t.rows.Max()
	t.Move, t.Export = control.Move, exporting{Stage: offered, Range: control.Range, ScanEnd: schema.Key(last + "\x00")}
	return nil
}

// export answers with a chunk. It is a query, so the source's log carries none of the data.
func (t *tablet) export(body []byte) ([]byte, error) {
	q, err := protocol.FromJSON[protocol.Export](body)
	if err != nil {
		return nil, err
	}
	if q.Move != t.Move || t.Export.Stage != offered && t.Export.Stage != sealed {
		return nil, service.Errorf(schema.CodeSuperseded, "the tablet has nothing to export for move %d", q.Move)
	}
	chunk := protocol.Chunk{Move: q.Move, From: q.From, To: q.From}
	if !q.From.Scanned {
		page := t.page(schema.Range{Start: max(q.From.Key, t.Export.Range.Start), End: t.Export.ScanEnd}, protocol.MaxPageRows)
		chunk.Entries, chunk.To = page.Entries, protocol.Cursor{Key: schema.Key(page.Next), Scanned: page.Next == ""}
		return chunk.Message(), nil
	}
	size := 0
	t.changes.keys.Ascend(q.From.Change+1, func(change uint64, key string) bool {
		slot := t.get(key)
		chunk.Entries, chunk.To.Change = append(chunk.Entries, protocol.Entry{Key: key, Slot: slot}), change
		size += len(key) + len(slot.Row)
		return size < batchSize && len(chunk.Entries) < protocol.MaxPageRows
	})
	chunk.CaughtUp = chunk.To.Change == t.changes.latest()
	if chunk.CaughtUp && t.Export.Stage == sealed {
		chunk.Last, chunk.Layout, chunk.Memory = true, t.Layout, t.memory.export()
	}
	return chunk.Message(), nil
}

func (t *tablet) release() {
	if t.Export.Stage == released {
		return
	}
	t.Export.Stage, t.changes = released, changes{}
	if t.Export.Range.Start == t.Range.Start {
		t.Phase = retired
	} else {
		t.Range.End = t.Export.Range.Start
	}
}

// purge deletes a batch of the rows that have left, so that no callback is long, and reports whether that was all.
func (t *tablet) purge() bool {
	page := t.page(t.Export.Range, protocol.MaxPageRows)
	for _, entry := range page.Entries {
		t.set(entry.Key, protocol.Slot{})
	}
	if page.Next == "" {
		t.Export = exporting{}
	}
	return page.Next == ""
}
