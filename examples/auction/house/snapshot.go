package house

import (
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/snapshot"
)

// Freeze implements [service.Freezer]. The trees are copy-on-write, so it takes constant time.
func (h *house) Freeze() func(*snapshot.Writer) error {
	frozen := state{settings: h.settings, participants: h.participants.Copy(), auctions: h.auctions.Copy(), accounts: h.accounts.Copy()}
	return frozen.write
}

// OnTakeSnapshot implements [service.ClusteredService].
func (h *house) OnTakeSnapshot(w *snapshot.Writer) error { return h.write(w) }

// write saves one record a row. The rows are the schema's own types, so no field
// can be left out. Lockstep saves the timers, the watchers and the next id.
func (s *state) write(w *snapshot.Writer) (err error) {
	b := flatbuffers.NewBuilder(0)
	record := func(kind schema.State, row schema.Object) bool {
		b.Reset()
		b.Finish((&schema.RecordT{State: &schema.StateT{Type: kind, Value: row}}).Pack(b))
		err = w.WriteRecord(b.FinishedBytes()) // after one failure, every write fails
		return err == nil
	}
	record(schema.StateSettings, &s.settings)
	s.participants.Scan(func(_ int64, row schema.ParticipantT) bool { return record(schema.StateParticipant, &row) })
	s.auctions.Scan(func(_ int64, row schema.AuctionT) bool { return record(schema.StateAuction, &row) })
	if w.Version() >= budgetVersion {
		s.accounts.Scan(func(_ int64, row schema.AccountT) bool { return record(schema.StateAccount, &row) })
	}
	return err
}

// OnLoadSnapshot implements [service.ClusteredService].
func (h *house) OnLoadSnapshot(r *snapshot.Reader) error {
	for data, err := range r.Records() {
		if err != nil {
			return err
		}
		record, err := schema.Records.Read(data, schema.GetRootAsRecord)
		if err != nil {
			return err
		}
		if kind := record.StateType(); kind > lastRecord(r.Version()) {
			return fmt.Errorf("a snapshot of version %d has a record of the unknown kind %d", r.Version(), kind)
		}
		switch row := record.UnPack().State.Value.(type) {
		case *schema.SettingsT:
			h.settings = *row
		case *schema.ParticipantT:
			h.participants.Set(row.Id, *row)
		case *schema.AuctionT:
			h.auctions.Set(row.Id, *row)
		case *schema.AccountT:
			h.accounts.Set(row.Participant, *row)
		}
	}
	return nil
}
