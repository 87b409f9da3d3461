package machine_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/seeded"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/snapshot"
)

var commands = []string{
	"add 1", "draw", "time", "sessions", "fail NO", "panic", "bytes 600000", "timeout 5s", "close done", "kick 2", "cancel 2",
	"send hi", "subscribe a", "subscribe b", "unsubscribe a", "publish a x", "publish b y", "publish-bytes 600000 a",
	"timer 1s publish a late", "timer 0s timer 0s add 1", "timers 4100 add 1",
}

func (d *driver) randomRequests(t *rapid.T) []byte {
	command := rapid.SampledFrom(commands).Draw(t, "command")
	switch rapid.IntRange(0, 7).Draw(t, "kind") {
	case 0:
		return keyed(command[:1], command)
	case 1:
		return watch(uint64(len(d.log)), "a", command)
	case 2:
		return wire.AppendRecord(nil, wire.Unwatch, binary.AppendUvarint(nil, rapid.Uint64Range(0, uint64(len(d.log))).Draw(t, "stream")))
	default:
		return messages(command, rapid.SampledFrom(commands).Draw(t, "second"))
	}
}

func (d *driver) randomEntries(t *rapid.T) {
	d.now = d.now.Add(time.Duration(rapid.IntRange(-1, 2).Draw(t, "step")) * 600 * time.Millisecond)
	id := rapid.Uint64Range(1, d.m.LastSessionID()).Draw(t, "session")
	switch rapid.IntRange(0, 11).Draw(t, "entry") {
	case 0:
		d.open(fb.OpenT{Events: id%2 == 1, LeaderTask: id%3 == 0, Principal: "p"})
	case 1:
		d.mark(machine.Epoch{Term: d.epoch.Term + 1})
	case 2:
		d.entry.Entry.Expired, d.entry.Entry.Forgotten = []uint64{id + 1}, []uint64{id}
	case 3, 4:
		read := &fb.StreamPositionT{Number: rapid.Uint64Range(0, 9).Draw(t, "read")}
		d.entry.AddBatch(&fb.BatchT{Session: id, ResultsReceived: 1 << 40, EventsRead: []*fb.StreamPositionT{read}}, nil)
	default:
		requests := d.randomRequests(t)
		cut := rapid.IntRange(0, len(requests)).Draw(t, "cut")
		d.add(id, requests[:cut])
		d.commit()
		d.add(id, requests[cut:])
	}
	d.commit()
}

func load(stored []byte) (*machine.Machine, error) {
	return machine.Load(testservice.New(), zerolog.Nop(), bytes.NewReader(stored))
}

// The twin is restored from its own snapshot before every entry. Anything left
// out would show in its later replies, events or snapshots.
func TestSnapshotPlusLogEqualsTheWholeLog(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		d := newDriver(t, machine.Limits{MaxOutboxSize: 1 << 20, MaxStreamLag: 1 << 20, KeyRetention: 3 * time.Second, MaxSessions: 4})
		twin, _ := machine.New(testservice.New(), zerolog.Nop())
		d.open(fb.OpenT{Events: true})
		for applied := 0; applied < 25; {
			d.randomEntries(t)
			for ; applied < len(d.log); applied++ {
				var err error
				if twin, err = load(save(t, twin)); err == nil {
					twin.Skip = d.m.Skip
					_, err = twin.Apply(d.log[applied])
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			if twin.Progress().Checkpoint != d.m.Progress().Checkpoint || !bytes.Equal(save(t, twin), save(t, d.m)) {
				t.Fatalf("the twin differs after entry %d", applied)
			}
		}
	})
}

type freezing struct{ testservice.Script }

func (f *freezing) Freeze() func(*snapshot.Writer) error {
	frozen := f.Script
	return frozen.OnTakeSnapshot
}

func TestAFrozenCaptureIgnoresLaterEntries(t *testing.T) {
	d := newDriver(t, machine.Limits{KeyRetention: time.Second})
	d.m, _ = machine.New(&freezing{}, zerolog.Nop())
	d.mark(d.epoch)
	id := d.open(fb.OpenT{Events: true})
	d.send(id, keyed("k", "add 1; send x; timer 1s add 1"))
	want, capture := save(t, d.m), d.m.Capture()

	d.entry.AddBatch(&fb.BatchT{Session: id, EventsRead: []*fb.StreamPositionT{{Number: 99}}}, nil)
	d.advance(time.Minute)
	d.send(id, keyed("other", "add 1; send y; timer 1s add 1"))
	var got bytes.Buffer
	if err := capture.Write(&got); err != nil || !capture.Frozen || !bytes.Equal(got.Bytes(), want) {
		t.Fatalf("frozen %v, equal %v: %v", capture.Frozen, bytes.Equal(got.Bytes(), want), err)
	}
}

func busyDriver(t rapid.TB) *driver {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{Events: true})
	d.send(id, append(watch(1, "a", "timer 1s add 1; subscribe a"), keyed("k", "publish a x")...))
	return d
}

func TestDamageAnywhereInASnapshotIsFound(t *testing.T) {
	stored := save(t, busyDriver(t).m)
	for i := range stored {
		flipped := bytes.Clone(stored)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, stored[:i]} {
			if _, err := load(damaged); !errors.Is(err, snapshot.ErrDamaged) {
				t.Fatalf("byte %d, %d bytes: %v", i, len(damaged), err)
			}
		}
	}
}

// FuzzLoad gives its input valid checksums, to reach the decoders behind them.
func FuzzLoad(f *testing.F) {
	var sections [3][]byte
	in := bytes.NewReader(save(f, busyDriver(f).m))
	for i := range sections {
		r, _ := snapshot.NewReader(in)
		sections[i], _ = io.ReadAll(r)
	}
	f.Add(sections[0], sections[1])
	f.Fuzz(func(t *testing.T, core, tables []byte) {
		var stored bytes.Buffer
		for _, section := range [][]byte{core, tables, sections[2]} {
			w := snapshot.NewWriter(&stored, 1)
			_, _ = w.Write(section)
			_ = w.Close()
		}
		if m, err := load(stored.Bytes()); err == nil {
			if _, err := load(save(t, m)); err != nil {
				t.Fatalf("a loaded machine cannot be saved and loaded again: %v", err)
			}
		}
	})
}
