package codec_test

import (
	"bytes"
	"math"
	"reflect"
	"sync"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec/internal/sample"
)

func TestReadReturnsWhatWasPackedAtAnyAlignment(t *testing.T) {
	msg := buildRich(richValue().Pack)
	want := sample.GetRootAsRich(msg, 0).UnPack()
	for shift := range 8 {
		got, err := riches.Read(append(make([]byte, shift), msg...)[shift:], sample.GetRootAsRich)
		wantVerdict(t, err, "")
		if !reflect.DeepEqual(got.UnPack(), want) {
			t.Errorf("shifted by %d, the value differs", shift)
		}
	}
}

func TestReadHidesTheBytesAfterTheMessage(t *testing.T) {
	msg := build((&sample.BidT{Bidder: "ada"}).Pack)
	batch := bytes.Repeat(msg, 2)
	bid, err := bids.Read(batch[:len(msg)], sample.GetRootAsBid)
	wantVerdict(t, err, "")
	if got := cap(bid.Table().Bytes); got != len(msg) {
		t.Errorf("capacity is %d, want %d", got, len(msg))
	}
	wantVerdict(t, bids.Verify(batch[:len(msg)-1]), "past the end")
}

func TestSuccessAllocatesNothing(t *testing.T) {
	msg := buildRich(richValue().Pack)
	if n := testing.AllocsPerRun(100, func() { wantVerdict(t, riches.Verify(msg), "") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestErrorNamesTheFieldPathFromAnyGoroutine(t *testing.T) {
	msg := buildRich(richValue().Pack)
	msg[bytes.Index(msg, []byte("bob"))+3] = '!'
	const want = "malformed message: sample.Rich.commands[3].action(Again).bidder: string is not terminated"
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if err := riches.Verify(msg); err == nil || err.Error() != want {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
	wg.Wait()
}

func TestOnlyTheRootTypeNeedsTheFileIdentifier(t *testing.T) {
	wantVerdict(t, riches.Verify(build(richValue().Pack)), `file identifier is not "RICH"`)
	wantVerdict(t, riches.Verify([]byte("\x00\x00\x00\x00RIC")), "too short")
	wantVerdict(t, bids.Verify(build(new(sample.BidT).Pack)), "")
}

func TestBrokenStructureIsRefused(t *testing.T) {
	msg := build((&sample.BidT{Lot: 1, Price: 2, Bidder: "ada"}).Pack)
	tab := sample.GetRootAsBid(msg, 0).Table()
	vtable := offset(flatbuffers.SOffsetT(tab.Pos) - tab.GetSOffsetT(tab.Pos))
	bidder := tab.Pos + offset(tab.Offset(8))
	end := offset(len(msg))

	for _, c := range []struct {
		name   string
		damage func([]byte)
		want   string
	}{
		{"root past the end", func(m []byte) { put32(m, 0, uint32(end-3)) }, "table is outside"},
		{"root offset wraps", func(m []byte) { put32(m, 0, math.MaxUint32) }, "table is outside"},
		{"vtable before the start", func(m []byte) { put32(m, tab.Pos, uint32(tab.Pos+2)) }, "vtable is outside"},
		{"vtable offset wraps", func(m []byte) { put32(m, tab.Pos, 1<<31) }, "vtable is outside"},
		{"odd vtable", func(m []byte) { put16(m, vtable, 9) }, "invalid size"},
		{"vtable without a header", func(m []byte) { put16(m, vtable, 2) }, "invalid size"},
		{"vtable past the end", func(m []byte) { put16(m, vtable, 1000) }, "invalid size"},
		{"scalar across the end", func(m []byte) { put16(m, vtable+4, uint16(end-tab.Pos-7)) }, "lot: field is outside"},
		{"offset across the end", func(m []byte) { put16(m, vtable+8, uint16(end-tab.Pos-3)) }, "bidder: field is outside"},
		{"offset wraps", func(m []byte) { put32(m, bidder, math.MaxUint32-3) }, "bidder: string is outside"},
		{"length wraps", func(m []byte) { put32(m, tab.Indirect(bidder), math.MaxUint32) }, "bidder: string runs past"},
	} {
		t.Run(c.name, func(t *testing.T) {
			damaged := bytes.Clone(msg)
			c.damage(damaged)
			wantVerdict(t, bids.Verify(damaged), c.want)
		})
	}
}

func TestVectorWhoseByteSizeWrapsIsRefused(t *testing.T) {
	msg := buildRich((&sample.RichT{Numbers: []int64{1}}).Pack)
	tab := sample.GetRootAsRich(msg, 0).Table()
	const numbersSlot = 32
	put32(msg, tab.Vector(offset(tab.Offset(numbersSlot)))-4, 1<<29+1)
	wantVerdict(t, riches.Verify(msg), "numbers: vector runs past")
}

func TestTablesOfDifferentSizesMayShareAVtable(t *testing.T) {
	msg := build((&sample.BidT{Lot: 1, Price: 2}).Pack)
	tab := sample.GetRootAsBid(msg, 0).Table()
	put16(msg, offset(flatbuffers.SOffsetT(tab.Pos)-tab.GetSOffsetT(tab.Pos))+2, 4)
	wantVerdict(t, bids.Verify(msg), "")
}

func TestMissingRequiredFieldIsRefused(t *testing.T) {
	wantVerdict(t, orders.Verify(build((&sample.OrderT{Action: bidAction(), Note: "n"}).Pack)), "")
	wantVerdict(t, orders.Verify(build((&sample.OrderT{Note: "n"}).Pack)), "action: required field is missing")
	wantVerdict(t, orders.Verify(build(func(b *flatbuffers.Builder) offset {
		bid := bidAction().Pack(b)
		sample.OrderStart(b)
		sample.OrderAddActionType(b, sample.ActionBid)
		sample.OrderAddAction(b, bid)
		return sample.OrderEnd(b)
	})), "note: required field is missing")
}

func TestFieldsWithoutAGetterAreIgnored(t *testing.T) {
	for name, id := range map[string]int{"deprecated string": 7, "deprecated union": 24, "from a newer schema": 39} {
		msg := buildRich(func(b *flatbuffers.Builder) offset {
			b.StartObject(40)
			b.PrependUint32Slot(id, math.MaxUint32, 0)
			return b.EndObject()
		})
		if !readAll(t, msg) {
			t.Errorf("%s: %v", name, riches.Verify(msg))
		}
	}
}
