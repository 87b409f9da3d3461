package tablet

import (
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// batchSize is the size at which a page or a chunk takes no more rows. With one more
// row and a full memory of writes, a chunk is still well within a message's 1 MiB.
const batchSize = 256 << 10

func (t *tablet) write(c service.Cluster, body []byte) (result protocol.Result, err error) {
	w, err := protocol.ParseWrite(body)
	if err != nil {
		return result, err
	}
	if err := schema.CheckKey(w.Key); err != nil {
		return result, err
	}
	if err := t.admit(w.Key); err != nil {
		return result, err
	}
	// This comes before the schema, which may have changed since the first attempt.
	if result, isNew := t.memory.recall(w.Writer, w.Sequence, c.Time()); !isNew {
		return result, nil
	}
	if err := t.checkWrite(&w); err != nil {
		return result, err
	}
	result.Outcome = t.apply(&w)
	t.memory.remember(protocol.Record{Writer: w.Writer, Sequence: w.Sequence, Outcome: result.Outcome})
	t.publishSoon(c)
	return result, nil
}

func (t *tablet) checkWrite(w *protocol.Write) error {
	if err := t.checkVersion(w.Version); err != nil {
		return err
	}
	if t.Export.covers(w.Key) && (t.Export.Stage == sealed || t.changes.full()) {
		return service.Errorf(protocol.CodeMoving, "the key is moving to another tablet")
	}
	if err := t.Layout.Check(w.Old.Row); err != nil {
		return err
	}
	return t.Layout.Check(w.New.Row)
}

func (t *tablet) apply(w *protocol.Write) protocol.Outcome {
	if w.Conditional {
		if held := t.get(w.Key); held.Present != w.Old.Present || !t.Layout.Equal(held.Row, w.Old.Row) {
			return protocol.Mismatch
		}
	}
	if t.Export.covers(w.Key) {
		t.changes.note(w.Key)
	}
	if t.set(w.Key, w.New) {
		return protocol.WasPresent
	}
	return protocol.WasAbsent
}

func (t *tablet) get(key string) protocol.Slot {
	row, present := t.rows.Get(key)
	return protocol.Slot{Present: present, Row: row}
}

// set stores or deletes a row, and reports whether the key had one.
func (t *tablet) set(key string, slot protocol.Slot) (had bool) {
	var old string
	if slot.Present {
		old, had = t.rows.Set(key, slot.Row)
		t.bytes += int64(len(key) + len(slot.Row))
	} else {
		old, had = t.rows.Delete(key)
	}
	if had {
		t.bytes -= int64(len(key) + len(old))
	}
	return had
}

func (t *tablet) read(body []byte) ([]byte, error) {
	q, err := protocol.ParseRead(body)
	if err != nil {
		return nil, err
	}
	if err := t.admit(q.Key); err != nil {
		return nil, err
	}
	if err := t.checkVersion(q.Version); err != nil {
		return nil, err
	}
	if q.Limit == 0 {
		slot := t.get(q.Key)
		return protocol.Page{Entries: []protocol.Entry{{Slot: slot}}}.Append(make([]byte, 0, len(slot.Row)+8)), nil
	}
	wanted := schema.Range{Start: schema.Key(q.Key), End: schema.Key(q.End)}
	goesOn := t.Range.End != "" && wanted.Contains(string(t.Range.End))
	if goesOn {
		wanted.End = t.Range.End
	}
	page := t.page(wanted, q.Limit)
	if page.Next == "" && goesOn {
		page.Next = string(t.Range.End)
	}
	return page.Append(nil), nil
}

// page returns the first rows of a range, and the key of the next one in it.
func (t *tablet) page(within schema.Range, limit int) (page protocol.Page) {
	size := 0
	t.rows.Ascend(string(within.Start), func(key, row string) bool {
		if !within.Contains(key) {
			return false
		}
		if len(page.Entries) == limit || size >= batchSize {
			page.Next = key
			return false
		}
		page.Entries = append(page.Entries, protocol.Entry{Key: key, Present: true, Row: row})
		size += len(key) + len(row)
		return true
	})
	return page
}
