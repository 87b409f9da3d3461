package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

// load is seeded traffic on a table of counters. Each worker has keys of its own, spread among the others',
// so it knows every answer: a write that is lost or applied twice shows at once, and so does a stale read.
type load struct {
	*rig

	table   string
	models  []map[string]schema.Row
	fixed   map[string]schema.Row // written before the workers start, and never again
	steps   atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
}

type loadShape struct {
	workers, keysEach, padding int
	// pause is the time between one worker's requests.
	pause time.Duration
}

func (r *rig) startLoad(table string, shape loadShape) *load {
	l := &load{rig: r, table: table, fixed: map[string]schema.Row{}}
	for i := range 8 {
		key := fmt.Sprintf("%04d-fixed", i*shape.keysEach/8)
		l.fixed[key] = schema.Row{"n": schema.Int(int64(i))}
		r.check(r.db.Put(r.ctx, table, key, l.fixed[key]))
	}
	for worker := range shape.workers {
		model, random := map[string]schema.Row{}, rand.New(rand.NewPCG(1, uint64(worker)))
		l.models = append(l.models, model)
		l.repeat(shape.pause, func() error {
			key := fmt.Sprintf("%04d-%d", random.IntN(shape.keysEach), worker)
			return l.step(random.IntN(10), model, key, schema.Row{"n": schema.Int(l.steps.Add(1)), "pad": schema.Text(strings.Repeat("x", shape.padding))})
		})
	}
	l.repeat(2*shape.pause+10*time.Millisecond, func() error {
		_, err := l.scan()
		return err
	})
	r.Cleanup(l.stop)
	return l
}

func (l *load) repeat(pause time.Duration, step func() error) {
	l.running.Go(func() {
		for ; !l.stopped.Load(); time.Sleep(pause) {
			if err := step(); err != nil {
				l.Errorf("table %s: %v", l.table, err)
				return
			}
		}
	})
}

func (l *load) step(choice int, model map[string]schema.Row, key string, next schema.Row) (err error) {
	old, right := model[key], true
	switch {
	case choice < 4:
		right, err = l.db.CompareAndSet(l.ctx, l.table, key, old, next)
		model[key] = next
	case choice < 7:
		err = l.db.Put(l.ctx, l.table, key, next)
		model[key] = next
	case choice < 8:
		var found bool
		found, err = l.db.Delete(l.ctx, l.table, key)
		right = found == (old != nil)
		delete(model, key)
	default:
		var got schema.Row
		got, err = l.db.Get(l.ctx, l.table, key)
		right = maps.Equal(got, old)
	}
	if err == nil && !right {
		return fmt.Errorf("request %d got the wrong answer for key %s, which held n = %v", choice, key, old["n"])
	}
	return err
}

// scan reads the table in small pages, and checks the order and that no fixed key is missing.
func (l *load) scan() (map[string]schema.Row, error) {
	rows, last := map[string]schema.Row{}, ""
	for entry, err := range l.db.Scan(l.ctx, l.table, "", "", store.PageRows(50)) {
		if err != nil {
			return nil, err
		}
		if entry.Key <= last {
			return nil, fmt.Errorf("a scan gave %s after %s", entry.Key, last)
		}
		rows[entry.Key], last = entry.Row, entry.Key
	}
	for key := range l.fixed {
		if rows[key] == nil {
			return nil, fmt.Errorf("a scan missed %s", key)
		}
	}
	return rows, nil
}

// awaitSteps waits until the workers have begun n more requests.
func (l *load) awaitSteps(n int64) {
	l.Helper()
	goal := l.steps.Load() + n
	l.eventually("the load goes on", func() bool { return l.steps.Load() >= goal || l.Failed() })
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.running.Wait()
}

// verify stops the load, and checks that the table holds exactly what was written, with no row in two tablets.
func (l *load) verify() {
	l.Helper()
	l.stop()
	want := maps.Clone(l.fixed)
	for _, model := range l.models {
		maps.Copy(want, model)
	}
	got, err := l.scan()
	l.check(err)
	if !maps.EqualFunc(got, want, maps.Equal) {
		l.Fatalf("table %s has %d rows, which are not the %d that were written", l.table, len(got), len(want))
	}
	l.eventually("the tablets of "+l.table+" hold each row once", func() bool {
		tablets, err := l.db.Tablets(l.ctx, l.table)
		l.check(err)
		held := 0
		for _, tablet := range tablets {
			held += tablet.Rows
		}
		return held == len(want)
	})
}
