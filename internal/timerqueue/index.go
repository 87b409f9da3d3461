package timerqueue

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/timers"
)

// index finds a timer's place in the queue by its id. IDs rise, so it is a sorted
// slice. A timer that fires stays in it until the next sweep: timers fire in no
// order of id, so to look each one up would miss the processor's cache.
type index struct {
	places []place
	stale  int // timers that have left the queue since the last sweep
}

// place is where a timer is in the queue, or was. The zero key is no place.
type place struct {
	key
	id timers.ID
}

func (x *index) add(p place) { x.places = append(x.places, p) }

// find returns nil for a timer that is known to be gone.
func (x *index) find(id timers.ID) *place {
	i, found := slices.BinarySearchFunc(x.places, id, func(p place, id timers.ID) int { return cmp.Compare(p.id, id) })
	if !found {
		return nil
	}
	return &x.places[i]
}

// left notes that a timer has left the queue, and reports whether a sweep is due.
func (x *index) left() bool {
	x.stale++
	return x.stale > len(x.places)/2
}

// sweep drops the places of cancelled timers, and those before the queue's first.
func (x *index) sweep(first key, pending bool) {
	x.places = slices.DeleteFunc(x.places, func(p place) bool { return !pending || p.key == key{} || p.before(first) })
	if x.stale = 0; cap(x.places) > 4*len(x.places)+64 {
		x.places = slices.Clone(x.places)
	}
}

// sort puts places that were added in any order by id, and reports whether the ids differ.
func (x *index) sort() bool {
	slices.SortFunc(x.places, func(a, b place) int { return cmp.Compare(a.id, b.id) })
	count := len(x.places)
	x.places = slices.CompactFunc(x.places, func(a, b place) bool { return a.id == b.id })
	return len(x.places) == count
}
