package catalog

import (
	"slices"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// request begins a split or a merge that a client asks for.
func (cat *catalog) request(c service.Cluster, at schema.Boundary, merge bool) (schema.Receipt, error) {
	table, err := cat.liveTable(at.Table)
	if err != nil {
		return schema.Receipt{}, err
	}
	move, err := cat.begin(c, table, at.Key, merge)
	if move == 0 {
		return schema.Receipt{Unchanged: true}, err
	}
	return schema.Receipt{Pending: []schema.Goal{{Name: table.Name, Table: table.ID, Move: move}}}, nil
}

// begin records a move that makes key a boundary or, for a merge, no boundary.
// It returns the move's id, or 0 if that is so already.
func (cat *catalog) begin(c service.Cluster, table *schema.Table, key schema.Key, merge bool) (uint64, error) {
	if err := schema.CheckKey(string(key)); err != nil {
		return 0, err
	}
	i := table.Locate(string(key))
	source := table.Tablets[i]
	if err := checkIdle(table, source.ID); err != nil {
		return 0, err
	}
	if isBoundary := source.Start == key; isBoundary != merge {
		return 0, nil
	}
	move := schema.Move{Merge: merge, Source: source.ID, Range: schema.Range{Start: key, End: source.End}}
	if merge {
		move.Target, move.Step = table.Tablets[i-1].ID, schema.Copy
		if err := checkIdle(table, move.Target); err != nil {
			return 0, err
		}
	} else {
		if err := cat.checkRoomForTablet(); err != nil {
			return 0, err
		}
		move.Target, move.Step = schema.TabletID(c.NextID()), schema.Create
	}
	move.ID = c.NextID()
	table.Moves = append(table.Moves, move)
	table.Revision++
	return move.ID, nil
}

func checkIdle(table *schema.Table, id schema.TabletID) error {
	switch _, moving := table.MoveOf(id); {
	case table.State != schema.Ready:
		return service.Errorf(schema.CodeBusy, "table %s is %s", table.Name, table.State)
	case moving:
		return service.Errorf(schema.CodeBusy, "tablet %d is being split or merged", id)
	case len(table.Moves) >= schema.MaxMoves:
		return service.Errorf(schema.CodeBusy, "table %s has %d splits and merges in progress", table.Name, len(table.Moves))
	}
	return nil
}

func (cat *catalog) checkRoomForTablet() error {
	count := 0
	for i := range cat.Tables {
		count += len(cat.Tables[i].AllTablets())
	}
	if count >= schema.MaxTablets {
		return service.Errorf(schema.CodeLimit, "there are %d tablets, which is the limit", schema.MaxTablets)
	}
	return nil
}

// advance takes a move past its present step.
func advance(table *schema.Table, index int) {
	switch move := &table.Moves[index]; move.Step {
	case schema.Create:
		move.Step = schema.Copy
		return
	case schema.Copy:
		move.Step = schema.HandOver
		return
	case schema.HandOver:
		source := table.Locate(string(move.Range.Start))
		if !move.Merge {
			table.Tablets[source].End = move.Range.Start
			table.Tablets = slices.Insert(table.Tablets, source+1, schema.Tablet{ID: move.Target, Range: move.Range})
			move.Step = schema.Clean
			return
		}
		table.Tablets[source-1].End = move.Range.End
		table.Tablets = slices.Delete(table.Tablets, source, source+1)
	}
	table.Moves = slices.Delete(table.Moves, index, index+1)
}
