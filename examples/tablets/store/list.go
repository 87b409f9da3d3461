package store

import (
	"context"
	"encoding/json"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// List returns every type and table.
func (db *DB) List(ctx context.Context) (schema.Listing, error) { return db.list(ctx, schema.Query{}) }

// Describe returns a listing of exactly one table, with the types that it uses.
func (db *DB) Describe(ctx context.Context, table string) (schema.Listing, error) {
	name, err := schema.CleanName("table", table)
	if err != nil {
		return schema.Listing{}, err
	}
	return db.list(ctx, schema.Query{Table: name})
}

func (db *DB) list(ctx context.Context, query schema.Query) (listing schema.Listing, err error) {
	q, err := json.Marshal(query)
	for pause := backoff(0); err == nil; {
		session, failure := db.Client(ctx)
		if failure != nil {
			return listing, failure
		}
		answer, failure := session.Query(ctx, q)
		if failure == nil {
			err = json.Unmarshal(answer, &listing)
			return listing, err
		}
		if !sessionEnded(failure) {
			return listing, failure
		}
		err = pause.wait(ctx, failure)
	}
	return listing, err
}

// TabletStats is a tablet and its size. During a move, the size includes rows that are arriving or have left.
type TabletStats struct {
	schema.Tablet
	Rows  int
	Bytes int64
	// Move is the split or merge in which it takes part. Its ID is 0 if there is none.
	Move schema.Move
}

// Tablets returns a table's tablets, in order. [client.Admin.Groups] says where each one's group is.
func (db *DB) Tablets(ctx context.Context, table string) (tablets []TabletStats, err error) {
	err = db.route(ctx, table, "", func(*view, *client.Client) error {
		v, err := db.refresh(ctx, schema.Fold(table)) // no tablet checks this request, so the map must be fresh
		if err != nil {
			return err
		}
		tablets = make([]TabletStats, len(v.Tablets))
		for i := 0; i < len(tablets) && err == nil; i++ {
			tablets[i].Tablet = v.Tablets[i]
			tablets[i].Move, _ = v.MoveOf(v.Tablets[i].ID)
			err = db.try(ctx, v, string(v.Tablets[i].Start), func(_ *view, group *client.Client) error { return tablets[i].measure(ctx, group) })
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return tablets, nil
}

func (t *TabletStats) measure(ctx context.Context, group *client.Client) error {
	answer, err := group.Query(ctx, []byte{byte(protocol.OpStats)})
	if err != nil {
		return err
	}
	stats, err := protocol.FromJSON[protocol.Stats](answer)
	t.Rows, t.Bytes = stats.Rows, stats.Bytes
	return err
}
