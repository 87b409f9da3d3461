package wal

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	pb "github.com/lni/dragonboat/v4/raftpb"
)

// expectWholeOrRefused opens a spoilt copy of the run's disk. It reports whether
// that was refused, which must be as damage to a named file.
func (r *run) expectWholeOrRefused(spoil func(*fakeDisk)) *DamageError {
	r.t.Helper()
	disk := r.disk.clone()
	spoil(disk)
	disk.beforeChange = func() error { return errors.New("a reader changed the disk") }
	s, err := openReadOnly(disk)
	if damage, ok := errors.AsType[*DamageError](err); ok {
		return damage
	}
	r.must(err)
	_, err = r.survives(s)
	r.must(errors.Join(err, s.Close()))
	return nil
}

// busyRun has recycled segments and has just moved entries. It has not been
// closed: its last batch is synced and nothing follows it.
func busyRun(t *testing.T) *run {
	t.Helper()
	r := newRun(t, 7)
	r.steps(150)
	r.fallQuiet()
	r.thrifty = false // to keep spare segments, with the moves' sources
	for step, moves := 0, r.moves; r.moves < moves+3; step++ {
		if r.steps(1); step == 1000 {
			t.Fatalf("only %d moves were made", r.moves-moves)
		}
	}
	r.must(r.store.RemoveEntriesTo(0, 1, 0))
	for i := range r.after {
		r.after[i].savedCommit = r.after[i].state.Commit
	}
	r.before = r.after
	if len(r.store.used) < 3 || uint64(r.disk.made) >= r.store.lastNumber {
		t.Fatalf("%d segments are in use, and %d of %d were new", len(r.store.used), r.disk.made, r.store.lastNumber)
	}
	return r
}

func TestAFlippedByteIsRefusedWithFileAndOffsetUnlessItIsInPadding(t *testing.T) {
	r := busyRun(t)
	refused := 0
	for _, seg := range r.store.used[len(r.store.used)-2:] {
		for at := int64(0); at < seg.end; at += 1 + r.random.Int64N(60) {
			damage := r.expectWholeOrRefused(func(d *fakeDisk) { d.names[seg.name()].content[at] ^= 1 << r.random.IntN(8) })
			if damage == nil {
				continue
			}
			if refused++; damage.Path != "log/"+seg.name() || damage.Offset > at || at-damage.Offset > 10*blockSize {
				t.Fatalf("byte %d of %s was flipped: %v", at, seg.name(), damage)
			}
		}
	}
	if refused < 100 {
		t.Fatalf("only %d flips were refused", refused)
	}
}

func TestEveryByteOfTheLastBatchIsDamageNotATear(t *testing.T) {
	r := busyRun(t)
	seg := r.store.active()
	for at := range int64(batchHeaderSize + recordHeaderSize) {
		for _, at := range []int64{at, sectorPayload + at%stampSize} {
			if r.expectWholeOrRefused(func(d *fakeDisk) { d.names[seg.name()].content[seg.end-blockSize+at] ^= 0xff }) == nil {
				t.Fatalf("a flip at byte %d of the last block passed", at)
			}
		}
	}
}

func TestALostSectorOrTailIsRefusedAnywhereInAClosedLog(t *testing.T) {
	r := busyRun(t)
	ends := map[string]int64{}
	for _, seg := range r.store.used {
		ends[seg.name()] = seg.end
	}
	r.must(r.store.Close())
	for name, end := range ends {
		for at := int64(0); at < end; at += sectorSize {
			if r.expectWholeOrRefused(func(d *fakeDisk) { clear(d.names[name].content[at:][:sectorSize]) }) == nil {
				t.Fatalf("the loss of byte %d of %s passed", at, name)
			}
			if r.expectWholeOrRefused(func(d *fakeDisk) { clear(d.names[name].content[at:]) }) == nil {
				t.Fatalf("the loss of %s from byte %d on passed", name, at)
			}
		}
	}
}

func TestMissingOrShortFilesNeverLoseAnythingSilently(t *testing.T) {
	r := busyRun(t)
	delete(r.disk.names, r.store.mark.name()) // the segments alone must show it
	names, active := slices.Sorted(maps.Keys(r.disk.names)), r.store.active().name()
	for from := range names {
		for to := from + 1; to <= len(names) && to-from < len(names); to++ {
			damage := r.expectWholeOrRefused(func(d *fakeDisk) {
				for _, name := range names[from:to] {
					delete(d.names, name)
				}
			})
			if slices.Contains(names[from:to], active) && (damage == nil || !strings.Contains(damage.Reason, "missing")) {
				t.Fatalf("without %v: %v", names[from:to], damage)
			}
		}
		for _, size := range []int{0, 100, blockSize, 3 * blockSize} {
			_ = r.expectWholeOrRefused(func(d *fakeDisk) { d.names[names[from]].content = d.names[names[from]].content[:size] })
		}
	}
}

func TestAMissingFileIsRefusedExactlyIfItHoldsALiveEntry(t *testing.T) {
	for seed := range uint64(4) {
		r := newRun(t, seed)
		r.fallQuiet()
		for step := 0; r.moves < 15; step++ {
			moves := r.moves
			if r.steps(1); step == 1000 {
				t.Fatalf("seed %d made only %d moves", seed, r.moves)
			}
			if r.moves == moves {
				continue
			}
			needed := false
			for last, seg := range r.store.used {
				damage := r.expectWholeOrRefused(func(d *fakeDisk) {
					for _, gone := range r.store.used[:last+1] {
						delete(d.names, gone.name())
					}
				})
				if needed = needed || seg.live > 0; needed != (damage != nil) || needed && !strings.Contains(damage.Reason, "missing") {
					t.Fatalf("seed %d, without the files up to %s: %v", seed, seg.name(), damage)
				}
			}
		}
	}
}

func TestDamageFoundByAMoveStopsTheLog(t *testing.T) {
	r := pinnedRun(t, 1, 1000)
	at := *r.store.index.replicas[quietID].find(1)
	r.disk.names[at.segment.name()].content[fileOffset(at.offset+500)]++
	r.disk.beforeChange = func() error {
		t.Fatal("the disk was changed after the damage")
		return nil
	}
	_, first := r.store.move()
	for _, err := range []error{first, r.store.SaveBootstrapInfo(0, 1, pb.Bootstrap{}), r.store.Close()} {
		if damage, ok := errors.AsType[*DamageError](err); !ok || damage.Path != "log/"+at.segment.name() {
			t.Fatal(err)
		}
	}
}

func TestAMovedEntryThatTheLogDoesNotHoldIsDamage(t *testing.T) {
	for _, numbers := range [][7]uint64{{0, 1}, {2, 1}, {1, 2}} { // index and term
		r := newRun(t, 1)
		r.save(quietID, 1, 0)
		_ = r.store.write(false, func(records []record) []record {
			return append(records, record{kind: kindMoved, replica: quietID, numbers: numbers})
		})
		if _, err := openReadOnly(r.disk); !strings.Contains(fmt.Sprint(err), "the moved entry") {
			t.Fatalf("%v: %v", numbers, err)
		}
	}
}

func TestDamageAfterOpeningIsFoundWhenTheEntryIsRead(t *testing.T) {
	r := newRun(t, 1)
	r.must(r.store.SaveRaftState([]pb.Update{{EntriesToSave: []pb.Entry{{Index: 1, Term: 1, Cmd: make([]byte, 1000)}}}}, 1))
	r.disk.names[segmentName(1)].content[700]++
	if _, _, err := r.store.IterateEntries(nil, 0, 0, 0, 1, 2, 1<<20); !strings.Contains(fmt.Sprint(err), "0000000001.wal, at byte") {
		t.Fatal(err)
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	r := newRun(t, 1)
	r.steps(1)
	start := record{kind: kindStart, numbers: [7]uint64{formatVersion + 1}}
	encodeBatch(r.disk.names[segmentName(1)].content[:blockSize], 1, []record{start}, new([recordHeaderSize]byte))
	if _, err := open(r.disk, tinySizes); !strings.Contains(fmt.Sprint(err), "format version 2") {
		t.Fatal(err)
	}
}

// FuzzLoad gives its input valid stamps and checksums, to reach the index behind them.
func FuzzLoad(f *testing.F) {
	f.Add([]byte{byte(kindRange), 3, 5, byte(kindEntry), 4, 1, byte(kindCompact), 3, 0})
	f.Add([]byte{byte(kindRange), 3, 5, byte(kindMoved), 5, 1, byte(kindMoved), 3, 1, byte(kindEntry), 4, 2})
	f.Add([]byte{byte(kindRange), 1, 0xfe, byte(kindMoved), 1, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		records := []record{{kind: kindStart, numbers: [7]uint64{formatVersion}}}
		for ; len(data) >= 3; data = data[3:] {
			records = append(records, record{kind: kind(data[0] % 12), numbers: [7]uint64{uint64(int8(data[1])), uint64(int8(data[2]))}})
		}
		disk, sectors := newFakeDisk(), make([]byte, diskSize(payloadSize(records)))
		encodeBatch(sectors, 1, records, new([recordHeaderSize]byte))
		disk.names[segmentName(1)] = &fakeFile{disk: disk, content: sectors}
		disk.names[segmentName(2)] = &fakeFile{disk: disk, content: make([]byte, blockSize)}
		if s, err := openReadOnly(disk); err == nil {
			p := s.view(0, 0)
			if entries, _, err := s.IterateEntries(nil, 0, 0, 0, p.first, p.last+1, 1<<40); err != nil || len(entries) != len(p.entries) {
				t.Fatalf("%d of %d entries can be read: %v", len(entries), len(p.entries), err)
			}
		}
	})
}
