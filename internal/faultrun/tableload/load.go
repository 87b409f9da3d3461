// Package tableload is the clients of a fault run on the tablet store. They judge
// nothing, and write all that they see into a history.
package tableload

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/troupe"
)

// Table is the name of the one table.
const Table = "faults"

// ShortSession is the session timeout of half of the actors, which a fault can outlast.
const ShortSession = time.Second

// Load is a set of actors, each with a connection of its own.
type Load struct {
	*troupe.Troupe

	addresses func() []string
	auditor   *actor
	lastValue atomic.Int64
}

// Start returns once the table has its first rows, and several tablets that can merge.
// The load owns the history until Close. addresses gives those of the present members.
func Start(ctx context.Context, seed uint64, addresses func() []string, history *check.History) (*Load, error) {
	l := &Load{Troupe: troupe.New(ctx, seed, history), addresses: addresses}
	history.Table = &check.Table{Keys: allKeys()}
	if err := l.start(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Load) start(ctx context.Context) (err error) {
	if l.auditor, err = l.newActor(ctx, "auditor"); err != nil {
		return err
	}
	if err := l.auditor.prepareTable(ctx); err != nil {
		return fmt.Errorf("cannot prepare the table: %w", err)
	}
	for _, role := range roles() {
		a, err := l.newActor(ctx, role.name)
		if err != nil {
			return err
		}
		a.Play(role.maxPause, func() bool { role.act(a); return true })
	}
	return nil
}

func (a *actor) prepareTable(ctx context.Context) error {
	replSizes := []int{1, 1, 1, schema.LiveReplicas, schema.AllReplicas}
	_, err := a.db.CreateTable(ctx, schema.Definition{
		Name: Table, Columns: []schema.Column{{Name: valueColumn, Type: "int"}, {Name: padColumn, Type: "text"}},
		ReplSize: &replSizes[a.Rand.IntN(len(replSizes))], SplitSize: new(int64(SplitSize)), MergeSize: new(int64(MergeSize)),
	})
	for slot := 0; slot < slots && err == nil; slot++ {
		if a.put(ctx, keyOf(slot, anchor)); slot < slots/2 {
			a.put(ctx, keyOf(slot, filler))
		}
	}
	for err == nil {
		var listing schema.Listing
		if listing, err = a.db.Describe(ctx, Table); err == nil && len(listing.Tables[0].Tablets) >= tabletsWhenFull {
			break
		}
		time.Sleep(troupe.RefusalPause)
	}
	return err
}

// Finish has every actor act a last time, and then reads the whole table and writes
// each busy key. Its error names what was still missing when ctx ended.
func (l *Load) Finish(ctx context.Context) error {
	if err := l.Stop(ctx); err != nil {
		return err
	}
	if _, err := l.Audit(ctx); err != nil {
		return err
	}
	for slot := 0; slot < slots; slot += busyStride {
		for key := keyOf(slot, busy); l.auditor.put(ctx, key).Outcome != check.Answered; {
			if ctx.Err() != nil {
				return fmt.Errorf("key %s cannot be written", key)
			}
		}
	}
	return nil
}

// Audit scans the whole table, and returns its tablets.
func (l *Load) Audit(ctx context.Context) ([]store.TabletStats, error) {
	if !l.auditor.scan(ctx, &check.Scan{}, slots) {
		return nil, errors.New("the table cannot be scanned")
	}
	return l.auditor.db.Tablets(ctx, Table)
}

func (l *Load) newActor(ctx context.Context, name string) (_ *actor, err error) {
	a := &actor{Actor: l.Cast(name), lastValue: &l.lastValue, seen: map[string]check.Value{}}
	timeout := []time.Duration{ShortSession, 10 * ShortSession}[a.Rand.IntN(2)]
	if a.db, err = store.Dial(ctx, l.addresses(), client.WithSessionTimeout(timeout)); err != nil {
		return nil, err
	}
	l.CloseAfter(l.Life, a.db)
	return a, nil
}
