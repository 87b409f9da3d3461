package tablet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

func TestARangeChangesHandsInOrder(t *testing.T) {
	source, target := newServing(t), newBlank(t)
	m := &move{id: 1, keys: schema.Range{Start: "m"}, source: source, target: target}
	early := func(f *fixture, action protocol.Action) {
		t.Helper()
		_, err := f.task.Call(m.control(action).Message())
		f.expectCode(err, schema.CodeSuperseded)
	}
	unserved := func(f *fixture) {
		t.Helper()
		_, err := f.read(protocol.Read{Version: 1, Key: "x"})
		f.expectCode(err, protocol.CodeWrongTablet)
	}
	early(source, protocol.Seal)
	source.order(m.control(protocol.Offer))
	target.order(m.control(protocol.Expect))
	m.copyChunk()
	source.write(put(1, "x", "during"), protocol.WasAbsent)
	early(source, protocol.Release)

	source.order(m.control(protocol.Seal))
	source.refuse(put(2, "x", "sealed"), protocol.CodeMoving)
	source.write(put(3, "a", "kept"), protocol.WasAbsent)
	early(target, protocol.Adopt)
	m.copyChunk()
	source.holds("x", "during")
	unserved(target)
	early(source, protocol.Purge)

	source.order(m.control(protocol.Release))
	unserved(source)
	target.order(m.control(protocol.Adopt))
	target.write(put(1, "x", "during"), protocol.WasAbsent)
	target.refuse(put(4, "a", "astray"), protocol.CodeWrongTablet)
	if done := source.order(m.control(protocol.Purge)).Done; !done || source.stats() != (protocol.Stats{Range: schema.Range{End: "m"}, Rows: 1, Bytes: 7}) {
		t.Fatalf("after the purge the source has %+v", source.stats())
	}
}

func TestTheTargetServesNoOlderSchemaThanTheSourceDid(t *testing.T) {
	source, target := newServing(t), newBlank(t)
	source.order(protocol.Control{Action: protocol.Alter, Layout: schema.Layout{Version: 2, Fields: layout.Fields}})
	(&move{id: 1, keys: schema.Range{Start: "m"}, source: source, target: target}).run(func() {})
	target.refuse(put(1, "x", "a"), protocol.CodeStaleSchema)
}

func TestALargeRangeMovesInBoundedChunks(t *testing.T) {
	source, target := newServing(t, servicetest.Reruns(0)), newBlank(t, servicetest.Reruns(0))
	const small, large = protocol.MaxPageRows + 1, 12
	value := strings.Repeat("x", schema.MaxRowSize-4)
	for i := range small {
		source.write(put(uint64(i), fmt.Sprint("small", i), "a"), protocol.WasAbsent)
	}
	m := &move{id: 1, keys: schema.Range{Start: "a"}, source: source, target: target}
	source.order(m.control(protocol.Offer))
	for i := range large { // past the scan's end, so they travel as changes
		source.write(put(uint64(small+i), fmt.Sprint("x", i), value), protocol.WasAbsent)
	}
	want := source.stats()
	m.run(func() {})
	if got := target.stats(); got.Rows != small+large || got.Bytes != want.Bytes || source.stats().Bytes != 0 {
		t.Fatalf("the target has %+v of %+v, and the source %+v", got, want, source.stats())
	}
}

// turmoil is what goes on around a series of moves: writes, their retries, and deposed coordinators.
type turmoil struct {
	random  *rand.Rand
	tablets []*fixture
	model   map[string]string
	writes  []protocol.Write
	results []protocol.Outcome
}

// owner returns the tablet that serves reads of key, if any does.
func (u *turmoil) owner(key string) (owner *fixture) {
	for _, f := range u.tablets {
		if _, err := f.read(protocol.Read{Version: 1, Key: key}); err == nil && owner != nil {
			f.Fatalf("two tablets serve %s", key)
		} else if err == nil {
			owner = f
		}
	}
	return owner
}

func (u *turmoil) step() {
	for range 3 {
		if f := u.tablets[u.random.IntN(len(u.tablets))]; len(f.sent) > 0 {
			if _, err := f.task.Call(f.sent[u.random.IntN(len(f.sent))]); err != nil {
				f.expectCode(err, schema.CodeSuperseded)
			}
		}
		key, value := fmt.Sprint(u.random.IntN(10)), ""
		if u.random.IntN(4) > 0 {
			value = fmt.Sprint(len(u.writes))
		}
		if f := u.owner(key); f != nil {
			f.holds(key, u.model[key])
			w := swap(uint64(len(u.writes)), key, u.model[key], value)
			if result, err := f.try(w); service.CodeOf(err) != protocol.CodeMoving {
				f.expectCode(err, "")
				u.model[key], u.writes, u.results = value, append(u.writes, w), append(u.results, result.Outcome)
			}
		}
		if len(u.writes) > 0 {
			i := u.random.IntN(len(u.writes))
			if f := u.owner(u.writes[i].Key); f != nil {
				f.write(u.writes[i], u.results[i])
			}
		}
	}
}

func TestLateMessagesAndRetriesChangeNothing(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			first := newServing(t)
			u := &turmoil{random: rand.New(rand.NewPCG(seed, 0)), tablets: []*fixture{first}, model: map[string]string{}}
			for id := uint64(1); id <= 4; id += 2 {
				keys, upper := schema.Range{Start: schema.Key(fmt.Sprint(1 + u.random.IntN(9)))}, newBlank(t)
				u.tablets = append(u.tablets, upper)
				(&move{id: id, keys: keys, source: first, target: upper}).run(u.step)
				(&move{id: id + 1, keys: keys, source: upper, target: first}).run(u.step)
			}
			rows := 0
			for key, value := range u.model {
				if first.holds(key, value); value != "" {
					rows++
				}
			}
			if stats := first.stats(); stats.Rows != rows || stats.Range != (schema.Range{}) || slices.Contains(u.results, protocol.Mismatch) {
				t.Fatalf("the tablet has %+v, want %d rows and no mismatch", stats, rows)
			}
		})
	}
}
