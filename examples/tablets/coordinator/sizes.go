package coordinator

import (
	"context"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

type measurement struct {
	table  uint64
	tablet schema.TabletID
	stats  protocol.Stats
}

// measure follows a tablet's size for as long as it can.
func (co *coordinator) measure(ctx context.Context, table uint64, id schema.TabletID) error {
	group, err := co.client.Group(ctx, id.Group())
	if err != nil {
		return err
	}
	event, stream, err := group.Watch(ctx, protocol.StatsTopic, []byte{byte(protocol.OpStats)})
	if err != nil {
		return err
	}
	defer stream.Close()
	for ; err == nil; event, err = stream.Next(ctx) {
		stats, err := protocol.FromJSON[protocol.Stats](event)
		if err != nil {
			return err
		}
		select {
		case co.sizes <- measurement{table, id, stats}:
		case <-ctx.Done():
		}
	}
	return err
}

func (co *coordinator) measured(ctx context.Context, m measurement) error {
	if !co.tablets[m.tablet] {
		return nil
	}
	co.stats[m.tablet] = m.stats
	for i := range co.listing.Tables {
		if table := &co.listing.Tables[i]; table.ID == m.table {
			return co.resize(ctx, table)
		}
	}
	return nil
}

// resize asks the catalog for the splits and merges that a table needs.
func (co *coordinator) resize(ctx context.Context, table *schema.Table) error {
	tablets := 0
	for _, other := range co.listing.Tables {
		tablets += len(other.Tablets)
	}
	wanted := plan(table, co.stats, tablets < schema.MaxTablets)
	if len(wanted.Splits)+len(wanted.Merges) == 0 {
		return nil
	}
	return co.report(ctx, schema.Report{Table: table.ID, Plan: &wanted})
}

// plan chooses moves. It goes only by sizes that are of a tablet's present range, taken at rest.
func plan(table *schema.Table, sizes map[schema.TabletID]protocol.Stats, maySplit bool) schema.Plan {
	wanted := schema.Plan{Revision: table.Revision}
	if table.State != schema.Ready {
		return wanted
	}
	var below *protocol.Stats // of the tablet before, if it is free to merge
	for _, tablet := range table.Tablets {
		if len(table.Moves)+len(wanted.Splits)+len(wanted.Merges) >= schema.MaxMoves {
			break
		}
		stats, known := sizes[tablet.ID]
		_, moving := table.MoveOf(tablet.ID)
		switch {
		case !known || moving || stats.Moving || stats.Range != tablet.Range:
			below = nil
		case stats.Bytes > table.SplitSize && stats.Middle != "" && maySplit:
			wanted.Splits, below = append(wanted.Splits, stats.Middle), nil
		case below != nil && below.Bytes+stats.Bytes < table.MergeSize:
			wanted.Merges, below = append(wanted.Merges, tablet.Start), nil
		default:
			below = &stats
		}
	}
	return wanted
}
