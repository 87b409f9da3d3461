package tablets

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

// Role is that of a process that must call [Main].
const Role = "tablets"

const table, column = "bench", "value"

// Main is the whole of a node process.
func Main() { cli.Main(node.NewService, cli.WithNodeOptions(node.Options()...)) }

// onTablets fills one tablet, splits it into count equal ones, and measures those.
func (t *trial) onTablets(ctx context.Context, count int) (err error) {
	r, err := rig.New(Role)
	if err != nil {
		return err
	}
	defer r.Close()
	defer func() { err = r.Explain(err) }()
	if err := r.Start(r.IDs()...); err != nil {
		return err
	}
	db, err := store.Dial(ctx, r.Addresses)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // its results have all been checked, or the run has failed
	t.store = tabletStore{db}
	if _, err := db.CreateTable(ctx, schema.Definition{
		Name: table, Columns: []schema.Column{{Name: column, Type: schema.KindBytes.String()}},
		SplitSize: new(int64(math.MaxInt64)), MergeSize: new(int64(0)), // so that the count stays
	}); err != nil {
		return err
	}
	if err := t.fill(ctx); err != nil {
		return err
	}
	for i := 1; i < count; i++ {
		if err := db.Split(ctx, table, t.keys[i*len(t.keys)/count]); err != nil {
			return err
		}
	}
	if err := awaitRest(ctx, db, count); err != nil {
		return fmt.Errorf("waiting for %d tablets with their leaders spread: %w", count, err)
	}
	return t.measure(ctx)
}

// awaitRest waits until there are count tablets, and no member leads more than its share.
func awaitRest(ctx context.Context, db *store.DB, count int) error {
	session, err := db.Client(ctx)
	if err != nil {
		return err
	}
	return rig.PollEvery(ctx, 20*time.Millisecond, func() (bool, error) {
		groups, err := session.Admin().Groups(ctx)
		if len(groups) != count || slices.ContainsFunc(groups, func(g client.GroupInfo) bool { return g.Moving || g.Leader == 0 }) {
			return false, err
		}
		led := map[uint64]int{}
		for _, g := range groups {
			led[g.Leader]++
		}
		return slices.Max(slices.Collect(maps.Values(led))) <= (count+rig.Members-1)/rig.Members, nil
	})
}

// tabletStore is one client, which all callers share.
type tabletStore struct{ db *store.DB }

func (s tabletStore) put(ctx context.Context, _ int, key string, value []byte) error {
	return s.db.Put(ctx, table, key, schema.Row{column: schema.Bytes(value)})
}

func (s tabletStore) get(ctx context.Context, _ int, key string) ([]byte, error) {
	row, err := s.db.Get(ctx, table, key)
	if row == nil {
		return nil, err
	}
	return row[column].Bytes(), err
}
