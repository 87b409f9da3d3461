package tableload

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/check"
)

// patience is that of callers who give up, and is less than a failover takes.
const patience = 100 * time.Millisecond

// role is what an actor does again and again, after a pause of up to maxPause.
type role struct {
	name     string
	maxPause time.Duration
	act      func(*actor)
}

// roles are for one run, since some keep state. The fillers are out of step, so one half of the table splits while the other merges.
func roles() []role {
	return []role{
		{"writer 1", 40 * time.Millisecond, (*actor).write},
		{"writer 2", 40 * time.Millisecond, (*actor).write},
		{"writer 3", 40 * time.Millisecond, (*actor).write},
		{"quitter", 150 * time.Millisecond, (*actor).writeImpatiently},
		{"reader", 40 * time.Millisecond, (*actor).read},
		{"scanner", 150 * time.Millisecond, (*actor).scanSome},
		{"stale reader", 200 * time.Millisecond, (*actor).readStale},
		{"lower filler", 200 * time.Millisecond, (&tide{first: 0, full: true}).turn},
		{"upper filler", 200 * time.Millisecond, (&tide{first: slots / 2}).turn},
		{"mover", 700 * time.Millisecond, (*actor).moveGroup},
		{"merger", 1200 * time.Millisecond, new(merger).merge},
		{"surveyor", 150 * time.Millisecond, new(survey).update},
	}
}

func (a *actor) busyKey() string { return keyOf(busyStride*a.Rand.IntN(slots/busyStride), busy) }

func (a *actor) someWrite() check.Access {
	switch key := a.busyKey(); a.Rand.IntN(5) {
	case 0:
		return check.Access{Verb: check.Delete, Key: key}
	case 1, 2:
		return check.Access{Verb: check.Put, Key: key, Value: a.newValue()}
	default:
		return check.Access{Verb: check.CompareAndSet, Key: key, Old: a.seen[key], Value: a.newValue()}
	}
}

// write mostly reads before a compare-and-set, so that it succeeds, and often after any write, which is when a stale answer shows.
func (a *actor) write() {
	op := a.someWrite()
	get := check.Access{Verb: check.Get, Key: op.Key}
	if op.Verb == check.CompareAndSet && a.Rand.IntN(4) > 0 {
		op.Old = a.access(a.Life, get).Value
	}
	if a.access(a.Life, op); a.Rand.IntN(3) == 0 {
		a.access(a.Life, get)
	}
}

func (a *actor) writeImpatiently() {
	ctx, cancel := context.WithTimeout(a.Life, a.UpTo(patience))
	defer cancel()
	a.access(ctx, a.someWrite())
}

func (a *actor) read() { a.access(a.Life, check.Access{Verb: check.Get, Key: a.busyKey()}) }

// someRange is the whole table half of the time.
func (a *actor) someRange() *check.Scan {
	if a.Rand.IntN(2) == 0 {
		return &check.Scan{}
	}
	one, other := keyOf(a.Rand.IntN(slots), anchor), keyOf(a.Rand.IntN(slots), filler)
	return &check.Scan{Start: min(one, other), End: max(one, other)}
}

// scanSome takes small pages, so that tablets change between them.
func (a *actor) scanSome() { a.scan(a.Life, a.someRange(), 1+a.Rand.IntN(12)) }

func (a *actor) readStale() {
	a.access(a.Life, check.Access{Verb: check.StaleGet, Key: a.busyKey()})
	s := a.someRange()
	s.Stale = true
	a.scan(a.Life, s, slots)
}
