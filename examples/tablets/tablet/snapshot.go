package tablet

import (
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/snapshot"
)

// The first byte of each of a snapshot's records.
const (
	headerRecord byte = iota + 1
	memoryRecord
	changeRecord
	rowRecord
)

// Freeze implements [service.Freezer].
func (t *tablet) Freeze() func(*snapshot.Writer) error {
	head, remembered, changed, rows := t.header, t.memory.export(), t.changes.keys.Copy(), t.rows.Copy()
	return func(w *snapshot.Writer) error {
		record, err := json.Marshal(head)
		write := func(record []byte) bool {
			if err == nil {
				err = w.WriteRecord(record)
			}
			return err == nil
		}
		write(append([]byte{headerRecord}, record...))
		write(remembered.Append([]byte{memoryRecord}))
		changed.Scan(func(number uint64, key string) bool {
			record = append(binary.BigEndian.AppendUint64(append(record[:0], changeRecord), number), key...)
			return write(record)
		})
		rows.Scan(func(key, row string) bool {
			record = protocol.Entry{Key: key, Present: true, Row: row}.Append(append(record[:0], rowRecord))
			return write(record)
		})
		return err
	}
}

// OnTakeSnapshot implements [service.ClusteredService].
func (t *tablet) OnTakeSnapshot(w *snapshot.Writer) error { return t.Freeze()(w) }

// OnLoadSnapshot implements [service.ClusteredService].
func (t *tablet) OnLoadSnapshot(r *snapshot.Reader) error {
	for record, err := range r.Records() {
		if err == nil {
			err = t.load(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tablet) load(record []byte) error {
	if len(record) == 0 {
		return errors.New("a tablet's snapshot has an empty record")
	}
	switch kind, body := record[0], record[1:]; {
	case kind == headerRecord:
		return json.Unmarshal(body, &t.header)
	case kind == memoryRecord:
		remembered, err := protocol.ParseMemory(body)
		t.memory.absorb(remembered)
		return err
	case kind == changeRecord && len(body) > 8:
		t.changes.put(binary.BigEndian.Uint64(body), string(body[8:]))
		return nil
	case kind == rowRecord:
		entry, err := protocol.ParseEntry(body)
		t.set(entry.Key, entry.Slot)
		return err
	default:
		return errors.New("a tablet's snapshot has a record of an unknown kind")
	}
}
