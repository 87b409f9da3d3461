package coordinator

import (
	"encoding/json"

	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/snapshot"
)

// OnTakeSnapshot implements [service.ClusteredService].
func (co *coordinator) OnTakeSnapshot(w *snapshot.Writer) (err error) {
	co.transactions.Scan(func(_ protocol.GlobalID, t *transaction) bool {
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
