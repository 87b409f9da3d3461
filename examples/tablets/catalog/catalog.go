// Package catalog is the service that orders schema changes and keeps each table's map of tablets.
//
// It only records. What a change needs done in the tablets is left in the table's state
// for package coordinator, which does it and reports back.
package catalog

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

type catalog struct {
	schema.Listing
}

// New returns an empty catalog.
func New() service.ClusteredService { return &catalog{} }

// OnSessionMessage implements [service.ClusteredService]. msg is a [schema.Command].
func (cat *catalog) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	var command schema.Command
	if err := decode(msg, &command); err != nil {
		return nil, err
	}
	receipt, err := cat.apply(c, s, command)
	if err != nil {
		return nil, err
	}
	if !receipt.Unchanged {
		c.Publish(schema.Topic, []byte("changed"))
	}
	return json.Marshal(receipt)
}

func (cat *catalog) apply(c service.Cluster, from service.Caller, command schema.Command) (schema.Receipt, error) {
	switch command {
	case schema.Command{}:
		return schema.Receipt{}, service.Errorf(schema.CodeInvalid, "the message has no command")
	case schema.Command{CreateType: command.CreateType}:
		return cat.createType(*command.CreateType)
	case schema.Command{ExtendType: command.ExtendType}:
		return cat.extendType(*command.ExtendType)
	case schema.Command{DropType: command.DropType}:
		return schema.Receipt{}, cat.dropType(*command.DropType)
	case schema.Command{CreateTable: command.CreateTable}:
		return cat.createTable(c, *command.CreateTable)
	case schema.Command{AlterTable: command.AlterTable}:
		return cat.alterTable(c, *command.AlterTable)
	case schema.Command{DropTable: command.DropTable}:
		return cat.dropTable(*command.DropTable)
	case schema.Command{Split: command.Split}:
		return cat.request(c, *command.Split, false)
	case schema.Command{Merge: command.Merge}:
		return cat.request(c, *command.Merge, true)
	case schema.Command{Report: command.Report}:
		if err := schema.RequireCoordinator(from); err != nil {
			return schema.Receipt{}, err
		}
		return schema.Receipt{Unchanged: !cat.report(c, *command.Report)}, nil
	default:
		return schema.Receipt{}, service.Errorf(schema.CodeInvalid, "the message has more than one command")
	}
}

// OnQuery implements [service.Querier]. q is a [schema.Query].
func (cat *catalog) OnQuery(_ service.View, _ service.Caller, q []byte) ([]byte, error) {
	var query schema.Query
	if err := decode(q, &query); err != nil {
		return nil, err
	}
	if query.Table == "" {
		return json.Marshal(cat.Listing)
	}
	table, err := cat.table(query.Table)
	if err != nil {
		return nil, err
	}
	listing := schema.Listing{Tables: []schema.Table{*table}}
	for _, named := range cat.Types {
		if uses(table, named.Name) {
			listing.Types = append(listing.Types, named)
		}
	}
	return json.Marshal(listing)
}

// OnTimerEvent implements [service.ClusteredService]. The catalog sets no timers.
func (*catalog) OnTimerEvent(service.Cluster, timers.Timer) {}

// OnTakeSnapshot implements [service.ClusteredService].
func (cat *catalog) OnTakeSnapshot(w *snapshot.Writer) error {
	return json.NewEncoder(w).Encode(cat.Listing)
}

// OnLoadSnapshot implements [service.ClusteredService].
func (cat *catalog) OnLoadSnapshot(r *snapshot.Reader) error {
	return json.NewDecoder(r).Decode(&cat.Listing)
}

func decode[M schema.Command | schema.Query](msg []byte, into *M) error {
	decoder := json.NewDecoder(bytes.NewReader(msg))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return service.Errorf(schema.CodeInvalid, "the message is malformed: %v", err)
	}
	if len(bytes.TrimSpace(msg[decoder.InputOffset():])) > 0 {
		return service.Errorf(schema.CodeInvalid, "the message is malformed: something follows its JSON")
	}
	return nil
}

// tableIndex returns where the table with this folded name is, or would go.
func (cat *catalog) tableIndex(name string) (int, bool) {
	return slices.BinarySearchFunc(cat.Tables, name, func(t schema.Table, name string) int { return strings.Compare(t.Name, name) })
}

// typeIndex does the same for a type.
func (cat *catalog) typeIndex(name string) (int, bool) {
	return slices.BinarySearchFunc(cat.Types, name, func(t schema.Type, name string) int { return strings.Compare(t.Name, name) })
}
