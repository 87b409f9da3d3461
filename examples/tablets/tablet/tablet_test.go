package tablet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/tablet"
	"github.com/lockstep/lockstep/service/servicetest"
)

func swap(writer uint64, key, old, next string) protocol.Write {
	w := put(writer, key, next)
	w.Conditional, w.Old = true, holding(old)
	return w
}

func TestWritesSayWhatTheyFound(t *testing.T) {
	f := newServing(t)
	f.write(put(1, "k", "a"), protocol.WasAbsent)
	f.write(put(2, "k", "b"), protocol.WasPresent)
	f.write(swap(3, "k", "a", "c"), protocol.Mismatch)
	f.write(swap(4, "k", "", "c"), protocol.Mismatch)
	f.holds("k", "b")
	f.write(swap(5, "k", "b", ""), protocol.WasPresent)
	f.write(put(6, "k", ""), protocol.WasAbsent)
	f.write(swap(7, "k", "", "d"), protocol.WasAbsent)
	f.holds("k", "d")
}

func TestARetryGetsItsFirstResult(t *testing.T) {
	f := newServing(t)
	won, lost := swap(1, "k", "", "a"), swap(2, "k", "", "b")
	f.write(won, protocol.WasAbsent)
	f.write(lost, protocol.Mismatch)
	f.write(put(3, "k", ""), protocol.WasPresent)
	f.client = f.cluster.Open()
	f.write(lost, protocol.Mismatch)
	f.write(won, protocol.WasAbsent)
	f.holds("k", "")

	next := put(1, "other", "a")
	next.Sequence++
	f.write(next, protocol.WasAbsent)
	f.write(won, protocol.Untimely)
	f.holds("k", "")
}

func TestAForgottenWriteIsNeverAppliedAgain(t *testing.T) {
	f := newServing(t, servicetest.Reruns(0))
	const writers = tablet.KeptWriters*5/4 + 1
	nth := func(n uint64) protocol.Write { return protocol.Write{Writer: n, Sequence: n, Version: 1, Key: "k"} }
	for n := range uint64(writers) {
		f.write(nth(n+1), protocol.WasAbsent)
	}
	f.write(put(0, "k", "late"), protocol.Untimely)
	upper := newBlank(t, servicetest.Reruns(0))
	(&move{id: 1, keys: schema.Range{Start: "k"}, source: f, target: upper}).run(func() {})
	upper.write(nth(writers-tablet.KeptWriters), protocol.Untimely)
	upper.write(nth(writers-tablet.KeptWriters+1), protocol.WasAbsent)
}

func TestAWriterWithAWrongClockIsToldTheTime(t *testing.T) {
	f := newServing(t)
	w := put(1, "k", "a")
	w.Sequence = uint64(f.cluster.Now().Add(time.Hour).UnixMicro())
	result, err := f.try(w)
	if f.expectCode(err, ""); result != (protocol.Result{Outcome: protocol.Untimely, Now: uint64(f.cluster.Now().UnixMicro())}) {
		t.Fatalf("got %+v", result)
	}
	w.Sequence = result.Now
	f.write(w, protocol.WasAbsent)
}

func TestOnlyTheTabletsOwnSchemaIsServed(t *testing.T) {
	f := newServing(t)
	first, ahead := put(1, "k", "a"), protocol.Write{Writer: 2, Sequence: 1, Version: 2, Key: "k", Conditional: true, Old: protocol.Slot{Present: true}}
	f.write(first, protocol.WasAbsent)
	f.refuse(ahead, protocol.CodeCatchingUp)
	_, err := f.read(protocol.Read{Version: 2, Key: "k"})
	f.expectCode(err, protocol.CodeCatchingUp)

	f.order(protocol.Control{Action: protocol.Alter, Layout: schema.Layout{Version: 2, Fields: []schema.Field{{ID: 2, Kind: schema.KindText}}}})
	f.order(protocol.Control{Action: protocol.Alter, Layout: layout})
	f.refuse(put(3, "k", "b"), protocol.CodeStaleSchema)
	_, err = f.read(protocol.Read{Version: 1, Key: "k"})
	f.expectCode(err, protocol.CodeStaleSchema)
	f.write(first, protocol.WasAbsent)
	f.write(ahead, protocol.WasPresent) // the dropped column's value does not count
}

func TestATabletServesOnlyBetweenOpenAndRetire(t *testing.T) {
	f := newBlank(t)
	open := protocol.Control{Action: protocol.Open, Layout: layout}
	_, err := f.client.Call(open.Message())
	f.expectCode(err, schema.CodeForbidden)
	_, err = f.client.Query(protocol.Export{}.Message())
	f.expectCode(err, schema.CodeForbidden)
	f.refuse(put(1, "k", "a"), protocol.CodeWrongTablet)
	f.order(open)
	f.write(put(1, "k", "a"), protocol.WasAbsent)
	f.order(protocol.Control{Action: protocol.Retire})
	f.order(open)
	f.refuse(put(2, "k", "a"), protocol.CodeWrongTablet)
}

func TestAPageEndsAtItsLimitItsSizeOrTheTabletsEnd(t *testing.T) {
	f := newServing(t)
	for i, key := range []string{"a", "b", "c", "d", "e", "z"} {
		f.write(put(uint64(i), key, strings.Repeat("x", 100<<10)), protocol.WasAbsent)
	}
	(&move{id: 1, keys: schema.Range{Start: "m"}, source: f, target: newBlank(t)}).run(func() {})
	for q, want := range map[protocol.Read]string{
		{Limit: 2}:                     "ab, then c",
		{Limit: 9}:                     "abc, then d",
		{Key: "d", Limit: 9}:           "de, then m",
		{Key: "d", End: "n", Limit: 9}: "de, then m",
		{Key: "d", End: "m", Limit: 9}: "de, then ",
		{Key: "d", End: "e", Limit: 1}: "d, then ",
	} {
		q.Version = 1
		page, err := f.read(q)
		got := ""
		for _, entry := range page.Entries {
			got += entry.Key
		}
		if got += ", then " + page.Next; err != nil || got != want {
			t.Errorf("%+v gave %q, %v; want %q", q, got, err, want)
		}
	}
}

func TestSizesArePublishedOnceAfterABurst(t *testing.T) {
	f := newServing(t)
	_, events, err := f.task.Watch(protocol.StatsTopic, nil)
	f.expectCode(err, "")
	for i := range 4 {
		f.write(put(uint64(i), fmt.Sprint(i), "abc"), protocol.WasAbsent)
	}
	f.write(put(4, "3", ""), protocol.WasPresent)
	f.cluster.Advance(time.Hour)
	want := protocol.ToJSON(protocol.Stats{Rows: 3, Bytes: 3 * (1 + 5), Middle: "1"})
	if got := events.Take(); len(got) != 1 || string(got[0]) != string(want) {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	f := newServing(t)
	f.refuse(put(1, "", "a"), schema.CodeInvalid)
	f.refuse(put(1, strings.Repeat("k", schema.MaxKeySize+1), "a"), schema.CodeLimit)
	for row, code := range map[string]string{
		"\x02\x01a": schema.CodeInvalid, "\x01\x05a": schema.CodeInvalid, "\x01\x01\xff": schema.CodeInvalid, "\x01\x00\x01\x00": schema.CodeInvalid,
		strings.Repeat("x", schema.MaxRowSize+1): schema.CodeLimit,
	} {
		f.refuse(protocol.Write{Sequence: 1, Version: 1, Key: "k", New: protocol.Slot{Present: true, Row: row}}, code)
	}
	w, chunk := swap(1, "k", "", "a"), protocol.Chunk{Move: 1, Last: true, Memory: protocol.Memory{Records: make([]protocol.Record, 2)}}
	for _, msg := range [][]byte{w.Append(nil), chunk.Message(), protocol.Control{Action: protocol.Retire}.Message()} {
		for size := range len(msg) {
			_, err := f.task.Call(msg[:size])
			f.expectCode(err, schema.CodeInvalid)
		}
	}
	if stats := f.stats(); stats.Rows != 0 {
		t.Fatalf("got %+v", stats)
	}
}

// FuzzMessages fails on a panic, or on state that a snapshot would lose.
func FuzzMessages(f *testing.F) {
	w, q := swap(1, "k", "", "a"), protocol.Read{Version: 1, Limit: 1}
	m := move{id: 1, keys: schema.Range{Start: "k"}}
	for _, msg := range [][]byte{w.Append(nil), q.Append(nil), m.control(protocol.Seal).Message(), protocol.Export{Move: 1}.Message(), (&protocol.Chunk{Move: 1, Last: true}).Message()} {
		f.Add(msg)
	}
	f.Fuzz(func(t *testing.T, msg []byte) {
		source, target := newServing(t, servicetest.Reruns(0)), newBlank(t, servicetest.Reruns(0))
		source.order(m.control(protocol.Offer))
		target.order(m.control(protocol.Expect))
		for _, each := range []*fixture{source, target} {
			_, _ = each.task.Query(msg)
			_, _ = each.task.Call(msg)
			each.cluster.Check()
		}
	})
}
