package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
)

var positions = []*fb.StreamPositionT{{Stream: 1, Number: 2}}

func sampleFrames() []wire.Header {
	return []wire.Header{
		&fb.HelloT{Session: 1, Secret: []byte("secret"), Timeout: 2, Events: true, ResultsReceived: 3, EventsReceived: positions},
		&fb.NoticeT{Members: []string{"a:1"}, Refusing: "no"},
		&fb.WelcomeT{Session: 1, RequestsReceived: 2, MaxMessageSize: 3},
		&fb.RefusalT{Reason: "no", Final: true},
		&fb.RequestsT{Offset: 1, ResultsReceived: 2, EventsRead: positions},
		&fb.ResultsT{Offset: 1, RequestsReceived: 2, Credit: 3},
		&fb.EventsT{Stream: 1, Last: 2, End: fb.StreamEndLagged},
		&fb.ClosedT{Reason: "over"},
		&fb.GoodbyeT{}, &fb.PingT{}, &fb.QueriesT{}, &fb.AnswersT{}, &fb.RaftT{},
	}
}

func encode(header wire.Header, body []byte) []byte {
	var frames wire.Frames
	frames.Add(header, body)
	return frames.Take()
}

func TestEveryKindOfFrameComesBack(t *testing.T) {
	if len(sampleFrames()) != len(fb.EnumNamesHeader)-1 {
		t.Fatal("a kind of frame has no sample")
	}
	for i, sent := range sampleFrames() {
		body := bytes.Repeat([]byte{byte(i)}, i*i*1000)
		header, got, err := wire.NewFrameReader(bytes.NewReader(encode(sent, body)), len(body)).Read()
		if err != nil || !reflect.DeepEqual(header, sent) || !bytes.Equal(got, body) {
			t.Errorf("%#v came back as %#v with %d bytes: %v", sent, header, len(got), err)
		}
	}
}

func TestAFramePastTheLimitIsRefusedBeforeItsBodyArrives(t *testing.T) {
	prefix := encode(&fb.QueriesT{}, make([]byte, 101))[:8]
	if _, _, err := wire.NewFrameReader(bytes.NewReader(prefix), 100).Read(); !errors.Is(err, codec.ErrMalformed) {
		t.Fatal(err)
	}
}

func TestAnAnnouncedLengthAllocatesNothingByItself(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := wire.NewFrameReader(strings.NewReader("\x10\x00\x00\x00\x00\x00\x00\x40 a few bytes"), 1<<30).Read()
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || allocated > 1<<20 {
		t.Fatalf("%d bytes were allocated: %v", allocated, err)
	}
}

func TestARecordIsIncompleteUntilItsLastByteAndCannotReachTheNext(t *testing.T) {
	record := wire.AppendRecord(nil, wire.Watch, make([]byte, 300))
	for cut := range record {
		if _, _, size, err := wire.NextRecord(record[:cut], 300); size != 0 || err != nil {
			t.Fatalf("cut at %d: size %d, %v", cut, size, err)
		}
	}
	kind, payload, size, err := wire.NextRecord(append(record, "next"...), 300)
	if kind != wire.Watch || cap(payload) != 300 || size != len(record) || err != nil {
		t.Fatalf("kind %d, capacity %d, size %d, %v", kind, cap(payload), size, err)
	}
	if _, _, _, err := wire.NextRecord(record[:2], 299); !errors.Is(err, wire.ErrBadRecord) {
		t.Fatal(err)
	}
}

func sampleEntry() []byte {
	b := wire.NewEntryBuilder()
	b.Entry = fb.EntryT{Term: 1, Marker: &fb.MarkerT{Limits: &fb.LimitsT{}}, Opens: []*fb.OpenT{{Principal: "p"}}, Expired: []uint64{4}}
	b.AddBatch(&fb.BatchT{Session: 1, EventsRead: positions}, []byte("one"))
	b.AddBatch(&fb.BatchT{Session: 2}, []byte("three"))
	return b.Finish()
}

func TestAnEntryOfANewerFormatIsRefusedByName(t *testing.T) {
	entry := sampleEntry()
	entry[0]++
	if _, _, err := wire.DecodeEntry(entry); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Fatal(err)
	}
}

func FuzzFrameReader(f *testing.F) {
	for _, header := range sampleFrames() {
		f.Add(encode(header, []byte("body")))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		header, body, err := wire.NewFrameReader(bytes.NewReader(data), 1<<30).Read()
		if err != nil {
			return
		}
		again := encode(header, body)
		header, body, err = wire.NewFrameReader(bytes.NewReader(again), 1<<30).Read()
		if err != nil || !bytes.Equal(encode(header, body), again) {
			t.Fatalf("an accepted frame does not survive another trip: %v", err)
		}
	})
}

func FuzzDecodeEntry(f *testing.F) {
	f.Add(sampleEntry())
	f.Fuzz(func(t *testing.T, data []byte) {
		entry, body, err := wire.DecodeEntry(data)
		if err != nil {
			return
		}
		for _, batch := range entry.Batches {
			body = body[batch.Length:]
		}
		if len(body) != 0 || entry.Marker != nil && entry.Marker.Limits == nil {
			t.Fatalf("%+v was accepted with %d bytes left over", entry, len(body))
		}
	})
}

func Example() {
	entry, body, err := wire.DecodeEntry(sampleEntry())
	fmt.Printf("%d batches in %q, %v\n", len(entry.Batches), body, err)
	// Output: 2 batches in "onethree", <nil>
}
