package wal

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// FuzzSegmentBytes overwrites part of a closed log with any bytes, and may cut the file there.
func FuzzSegmentBytes(f *testing.F) {
	f.Add(uint8(0), uint16(20), []byte{1}, false)
	f.Add(uint8(1), uint16(blockSize), make([]byte, sectorSize), false)
	f.Add(uint8(2), uint16(sectorPayload), []byte{0xff, 0xff}, true)
	var closed *run
	f.Fuzz(func(t *testing.T, file uint8, at uint16, junk []byte, cut bool) {
		if closed == nil {
			closed = busyRun(t)
			closed.must(closed.store.Close())
		}
		closed.t = t
		damage := closed.expectWholeOrRefused(func(disk *fakeDisk) {
			names := slices.DeleteFunc(slices.Sorted(maps.Keys(disk.names)), func(name string) bool { return !strings.HasSuffix(name, ".wal") })
			spoilt := disk.names[names[int(file)%len(names)]]
			start := int(at) % len(spoilt.content)
			if end := start + copy(spoilt.content[start:], junk); cut {
				spoilt.content = spoilt.content[:end]
			}
		})
		if damage != nil && !strings.Contains(damage.Error(), ".wal") {
			t.Fatalf("the refusal names no file: %v", damage)
		}
	})
}
