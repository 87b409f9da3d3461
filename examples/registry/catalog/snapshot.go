package catalog

import (
	"encoding/json"
	"io"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/snapshot"
)

type header struct {
	Clock    clock  `json:"clock"`
	Revision uint64 `json:"revision"`
}

// Freeze implements [service.Freezer]. It writes a header, and then each instance.
func (cat *catalog) Freeze() func(*snapshot.Writer) error {
	head, instances := header{cat.clock, cat.revision}, cat.instances.Copy()
	return func(w *snapshot.Writer) error {
		out := json.NewEncoder(w)
		err := out.Encode(head)
		instances.Scan(func(_ schema.Slot, in instance) bool {
			if err == nil {
				err = out.Encode(in)
			}
			return err == nil
		})
		return err
	}
}

// OnTakeSnapshot implements [service.ClusteredService].
func (cat *catalog) OnTakeSnapshot(w *snapshot.Writer) error { return cat.Freeze()(w) }

// OnLoadSnapshot implements [service.ClusteredService].
func (cat *catalog) OnLoadSnapshot(r *snapshot.Reader) error {
	rows := json.NewDecoder(r)
	var head header
	if err := rows.Decode(&head); err != nil {
		return err
	}
	cat.clock, cat.revision = head.Clock, head.Revision
	for {
		var in instance
		if err := rows.Decode(&in); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		cat.instances.Set(in.Slot(), in)
		cat.count(in.Key(), &instance{}, &in)
	}
}
