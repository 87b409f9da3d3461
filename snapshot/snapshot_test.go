package snapshot_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/seeded"
	"github.com/lockstep/lockstep/snapshot"
)

func write(records ...[]byte) []byte {
	var stored bytes.Buffer
	w := snapshot.NewWriter(&stored, 7)
	for _, record := range records {
		_ = w.WriteRecord(record)
	}
	_ = w.Close()
	return stored.Bytes()
}

func read(in io.Reader) (records [][]byte, err error) {
	r, err := snapshot.NewReader(in)
	if err != nil {
		return nil, err
	}
	for record, err := range r.Records() {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}

func TestRecordsComeBackAndNothingAfterThemIsRead(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var records [][]byte
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 127, 128, 65533, 65536, 200_000}), 0, 5).Draw(t, "sizes") {
			records = append(records, bytes.Repeat([]byte{byte(i + 1)}, size))
		}
		in := bytes.NewBuffer(append(write(records...), "next"...))
		got, err := read(in)
		if err != nil || !slices.EqualFunc(got, records, bytes.Equal) || in.String() != "next" {
			t.Fatalf("read %d of %d records and left %d bytes: %v", len(got), len(records), in.Len(), err)
		}
	})
}

func TestEveryFlippedBitAndEveryCutIsDamage(t *testing.T) {
	stored := write([]byte("first"), []byte("second"))
	for i := range 8 * len(stored) {
		flipped := bytes.Clone(stored)
		flipped[i/8] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{flipped, stored[:i/8]} {
			if _, err := read(bytes.NewReader(damaged)); !errors.Is(err, snapshot.ErrDamaged) {
				t.Fatalf("bit %d, %d bytes: %v", i, len(damaged), err)
			}
		}
	}
}

func TestALostBlockIsDamage(t *testing.T) {
	const header, block = 20, 4 + 65536 + 4
	stored := write(make([]byte, 3*65536))
	if _, err := read(bytes.NewReader(slices.Delete(stored, header+block, header+2*block))); !errors.Is(err, snapshot.ErrDamaged) {
		t.Fatal(err)
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	header := []byte("LOCKSNAP\x02\x00\x00\x00\x01\x00\x00\x00")
	header = binary.LittleEndian.AppendUint32(header, crc32.Checksum(header, crc32.MakeTable(crc32.Castagnoli)))
	if _, err := read(bytes.NewReader(header)); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Fatal(err)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAWriteErrorSurfacesAtCloseEvenIfIgnored(t *testing.T) {
	w := snapshot.NewWriter(fullDisk{}, 1)
	_, _ = w.Write([]byte("state"))
	if err := w.Close(); !errors.Is(err, io.ErrShortWrite) {
		t.Fatal(err)
	}
}

// FuzzReader reads the input as a file, and as the checked content of one.
func FuzzReader(f *testing.F) {
	f.Add(write([]byte("a"), nil, []byte("bc")))
	f.Add(binary.AppendUvarint(nil, 1<<60))
	f.Fuzz(func(t *testing.T, data []byte) {
		var wrapped bytes.Buffer
		w := snapshot.NewWriter(&wrapped, 1)
		_, _ = w.Write(data)
		_ = w.Close()
		for _, stored := range [][]byte{data, wrapped.Bytes()} {
			records, _ := read(bytes.NewReader(stored))
			if size := len(bytes.Join(records, nil)); size > len(data) {
				t.Fatalf("%d bytes came out of %d", size, len(data))
			}
		}
	})
}

func Example() {
	var stored bytes.Buffer
	w := snapshot.NewWriter(&stored, 1)
	for _, name := range []string{"initiator", "responder"} {
		if err := w.WriteRecord([]byte(name)); err != nil {
			panic(err)
		}
	}
	if err := w.Close(); err != nil {
		panic(err)
	}

	r, err := snapshot.NewReader(&stored)
	if err != nil {
		panic(err)
	}
	for record, err := range r.Records() {
		if err != nil {
			panic(err)
		}
		fmt.Printf("version %d: %s\n", r.Version(), record)
	}
	// Output:
	// version 1: initiator
	// version 1: responder
}
