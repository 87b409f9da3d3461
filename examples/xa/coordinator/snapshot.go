package coordinator

import (
	"encoding/json"

	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/snapshot"
)

// Freeze implements [service.Freezer]. The tree is copy-on-write, and so are its transactions.
func (co *coordinator) Freeze() func(*snapshot.Writer) error {
	frozen := co.transactions.Copy()
	return func(w *snapshot.Writer) error { return write(w, frozen) }
}

// OnTakeSnapshot implements [service.ClusteredService].
func (co *coordinator) OnTakeSnapshot(w *snapshot.Writer) error { return write(w, co.transactions) }

func write(w *snapshot.Writer, transactions *btree.Map[protocol.GlobalID, *transaction]) (err error) {
	transactions.Scan(func(_ protocol.GlobalID, t *transaction) bool {
		var record []byte
		if record, err = json.Marshal(t); err == nil {
			err = w.WriteRecord(record)
		}
		return err == nil
	})
	return err
}

// OnLoadSnapshot implements [service.ClusteredService].
func (co *coordinator) OnLoadSnapshot(r *snapshot.Reader) error {
	for record, err := range r.Records() {
		t, err := protocol.Decode[*transaction](record, err)
		if err != nil {
			return err
		}
		co.transactions.Set(t.ID, t)
		if t.Decision != protocol.Undecided {
			co.index(t)
		}
	}
	return nil
}
