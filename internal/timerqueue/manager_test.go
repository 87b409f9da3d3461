package timerqueue_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/fields"
	"github.com/lockstep/lockstep/internal/seeded"
	"github.com/lockstep/lockstep/internal/timerqueue"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

var origin = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// naive is the specification: a list in scheduling order, searched every time.
type naive struct {
	list   []naiveTimer
	lastID timers.ID
	now    time.Time
	firing bool
}

type naiveTimer struct {
	timers.Timer

	held bool
}

func (n *naive) add(t timers.Timer) {
	n.list = append(n.list, naiveTimer{t, n.firing && !t.Deadline.After(n.now)})
}

func (n *naive) remove(id timers.ID) (timers.Timer, bool) {
	i := slices.IndexFunc(n.list, func(t naiveTimer) bool { return t.ID == id })
	if i < 0 {
		return timers.Timer{}, false
	}
	removed := n.list[i].Timer
	n.list = slices.Delete(n.list, i, i+1)
	return removed, true
}

func (n *naive) due() (first timers.Timer, ok bool) {
	for _, t := range n.list {
		if !t.held && !t.Deadline.After(n.now) && (!ok || t.Deadline.Before(first.Deadline)) {
			first, ok = t.Timer, true
		}
	}
	return first, ok
}

type twins struct {
	real  *timerqueue.Manager
	naive naive
}

func (w *twins) change(t *rapid.T) {
	deadline := w.naive.now.Add(time.Duration(rapid.IntRange(-3, 6).Draw(t, "delay")) * 400 * time.Millisecond)
	id := timers.ID(rapid.IntRange(0, int(w.naive.lastID)+1).Draw(t, "id"))
	switch rapid.IntRange(0, 3).Draw(t, "change") {
	case 0:
		if _, found := w.naive.remove(id); w.real.Cancel(id) != found {
			t.Fatalf("Cancel(%d) is not %v", id, found)
		}
	case 1:
		moved, found := w.naive.remove(id)
		if moved.Deadline = deadline; found {
			w.naive.add(moved)
		}
		if w.real.Reschedule(id, deadline) != found {
			t.Fatalf("Reschedule(%d) is not %v", id, found)
		}
	default:
		w.naive.lastID++
		payload := fmt.Append(nil, w.naive.lastID)
		w.naive.add(timers.Timer{ID: w.naive.lastID, Deadline: deadline, Payload: bytes.Clone(payload)})
		if got := w.real.Schedule(deadline.In(time.FixedZone("east", 3600)), payload); got != w.naive.lastID {
			t.Fatalf("Schedule gave id %d, not %d", got, w.naive.lastID)
		}
		clear(payload)
	}
}

func (w *twins) advance(t *rapid.T) {
	w.naive.now = w.naive.now.Add(time.Duration(rapid.IntRange(0, 3).Draw(t, "step")) * 400 * time.Millisecond)
	for i := range w.naive.list {
		w.naive.list[i].held = false
	}
	next, pending := w.real.Next()
	w.real.Advance(w.naive.now)
	if _, due := w.naive.due(); due != (pending && !next.After(w.naive.now)) {
		t.Fatalf("Next gave %v, %v; at %v due is %v", next, pending, w.naive.now, due)
	}
}

func (w *twins) fire(t *rapid.T) {
	want, due := w.naive.due()
	fired := false
	w.real.Fire(func(got timers.Timer) {
		if fired = true; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%v fired, not %v", got, want)
		}
		w.naive.remove(want.ID)
		w.naive.firing = true
		for range rapid.IntRange(0, 2).Draw(t, "changes in the callback") {
			w.change(t)
		}
		w.naive.firing = false
	})
	if fired != due {
		t.Fatalf("fired is %v and due is %v", fired, due)
	}
}

func load(t rapid.TB, write func(*fields.Writer)) *timerqueue.Manager {
	var stored bytes.Buffer
	w := snapshot.NewWriter(&stored, 1)
	write(fields.NewWriter(w))
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	in, err := snapshot.NewReader(&stored)
	if err != nil {
		t.Fatal(err)
	}
	r := fields.NewReader(in)
	m := timerqueue.Load(r)
	if r.RequireEnd(); r.Err() != nil {
		t.Fatal(r.Err())
	}
	return m
}

func TestManagerAgreesWithNaiveTwin(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w := &twins{real: timerqueue.NewManager(), naive: naive{now: origin}}
		w.real.Advance(origin)
		t.Repeat(map[string]func(*rapid.T){
			"change": w.change, "change again": w.change, "advance": w.advance, "fire": w.fire, "fire again": w.fire,
			"restore": func(t *rapid.T) {
				frozen := w.real.Freeze()
				w.real.Cancel(w.naive.lastID) // changes after the freeze must not show
				w.real.Schedule(origin, nil)
				w.real = load(t, frozen)
			},
			"": func(t *rapid.T) {
				if _, due := w.naive.due(); w.real.Due() != due || w.real.Len() != len(w.naive.list) {
					t.Fatalf("due %v of %d, not %v of %d", w.real.Due(), w.real.Len(), due, len(w.naive.list))
				}
			},
		})
	})
}

func TestDeadlinesBeyondUnixNanoKeepTheirOrder(t *testing.T) {
	m := timerqueue.NewManager()
	far, ancient := origin.AddDate(5000, 0, 0), time.Time{}
	m.Schedule(far, nil)
	m.Schedule(ancient, nil)
	m = load(t, m.Freeze())
	m.Advance(origin)
	var fired []time.Time
	for m.Due() {
		m.Fire(func(timer timers.Timer) { fired = append(fired, timer.Deadline) })
	}
	if next, _ := m.Next(); len(fired) != 1 || !fired[0].Equal(ancient) || !next.Equal(far) {
		t.Fatalf("fired %v, and next is %v", fired, next)
	}
}

func TestAMillionTimersSurviveASnapshotAndFireInOrder(t *testing.T) {
	const count = 1_000_000
	m, random := timerqueue.NewManager(), rand.New(rand.NewPCG(1, 2))
	for range count {
		m.Schedule(origin.Add(time.Duration(random.IntN(count/4))*time.Millisecond), []byte("payload"))
	}
	m = load(t, m.Freeze())
	m.Advance(origin.Add(time.Hour))
	var last timers.Timer
	fired := 0
	for ; m.Due(); fired++ {
		m.Fire(func(next timers.Timer) {
			if next.Deadline.Before(last.Deadline) || next.Deadline.Equal(last.Deadline) && next.ID <= last.ID {
				t.Fatalf("%v fired after %v", next, last)
			}
			last = next
		})
	}
	if fired != count || m.Len() != 0 {
		t.Fatalf("%d fired and %d are left", fired, m.Len())
	}
}

func BenchmarkScheduleAndFire(b *testing.B) {
	for _, count := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			for b.Loop() {
				m := timerqueue.NewManager()
				for range count {
					m.Schedule(origin.Add(time.Duration(random.Int64N(int64(time.Hour)))), nil)
				}
				for m.Advance(origin.Add(time.Hour)); m.Due(); {
					m.Fire(func(timers.Timer) {})
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/timer")
		})
	}
}
