package main

import (
	"context"
	"fmt"
	"maps"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

const (
	demoTable   = "accounts"
	demoRows    = 20_000
	demoWriters = 128
)

// accounts is the demo's table, and what each of its keys should hold.
type accounts struct {
	db   *store.DB
	rows [demoRows]schema.Row
}

// accountKey scatters the accounts, so that every tablet takes writes all the time.
func accountKey(i int) string { return fmt.Sprintf("%05d", i*7919%demoRows) }

// change makes a compare-and-set on every row. One that was lost or applied twice would show as a mismatch.
func (a *accounts) change(ctx context.Context, next func(i int, old schema.Row) schema.Row) error {
	return forEachAccount(ctx, func(ctx context.Context, i int) error {
		row := next(i, a.rows[i])
		swapped, err := a.db.CompareAndSet(ctx, demoTable, accountKey(i), a.rows[i], row)
		if err == nil && !swapped {
			return fmt.Errorf("key %s did not hold %v", accountKey(i), a.rows[i])
		}
		a.rows[i] = row
		return err
	})
}

// check reads every key by itself, and then all in one scan. It returns how many have a row.
func (a *accounts) check(ctx context.Context) (int, error) {
	err := forEachAccount(ctx, func(ctx context.Context, i int) error {
		row, err := a.db.Get(ctx, demoTable, accountKey(i))
		if err == nil && !maps.Equal(row, a.rows[i]) {
			return fmt.Errorf("key %s holds %v, not %v", accountKey(i), row, a.rows[i])
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	want := map[string]schema.Row{}
	for i, row := range a.rows {
		if row != nil {
			want[accountKey(i)] = row
		}
	}
	count, last := 0, ""
	for entry, err := range a.db.Scan(ctx, demoTable, "", "") {
		if err != nil {
			return 0, err
		}
		if entry.Key <= last || !maps.Equal(entry.Row, want[entry.Key]) {
			return 0, fmt.Errorf("after key %s, a scan gave %s", last, formatRow(entry.Key, entry.Row))
		}
		count, last = count+1, entry.Key
	}
	if count != len(want) {
		return 0, fmt.Errorf("a scan gave %d rows, not %d", count, len(want))
	}
	return count, nil
}

func forEachAccount(ctx context.Context, do func(ctx context.Context, i int) error) error {
	writers, ctx := errgroup.WithContext(ctx)
	for first := range demoWriters {
		writers.Go(func() (err error) {
			for i := first; i < demoRows && err == nil; i += demoWriters {
				err = do(ctx, i)
			}
			return err
		})
	}
	return writers.Wait()
}
