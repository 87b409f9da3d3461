package history

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/snapshot"
)

// threeEntries is a state at index 1, and the entries 2 to 4.
type threeEntries struct{}

func (threeEntries) Base() (uint64, io.ReadCloser, error) {
	return 1, io.NopCloser(bytes.NewReader([]byte("state"))), nil
}

func (threeEntries) Entries(uint64, uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for index := uint64(2); index <= 4 && yield(Entry{index, []byte("entry")}, nil); index++ {
		}
	}
}

func store(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// checkSource reads all of a source that was made of at most size bytes.
func checkSource(t *testing.T, source Source, last uint64, size int) {
	t.Helper()
	after, state, err := source.Base()
	if err != nil {
		return
	}
	if state != nil {
		content, err := io.ReadAll(state)
		if size -= len(content); err != nil || state.Close() != nil {
			t.Fatalf("an accepted state cannot be read: %v", err)
		}
	}
	ended := false
	for entry, err := range source.Entries(after, last) {
		if ended || err == nil && (entry.Index <= after || entry.Index > last) {
			t.Fatalf("entry %d came for the range %d to %d (after an error: %v)", entry.Index, after, last, ended)
		}
		size, ended = size-len(entry.Data), err != nil
	}
	if size < 0 {
		t.Fatalf("%d more bytes came out than went in", -size)
	}
}

// FuzzBackup reads its input as a file, and with a valid checksum after it.
func FuzzBackup(f *testing.F) {
	var sound bytes.Buffer
	other := catalog.Outline{ID: 2, Name: "a", Replicas: 3}
	if err := WriteBackup(&sound, "cluster", PartOf(catalog.Default(), threeEntries{}, 4), PartOf(other, threeEntries{}, 4)); err != nil {
		f.Fatal(err)
	}
	f.Add(sound.Bytes()[:sound.Len()-sha256.Size])
	path := filepath.Join(f.TempDir(), "backup")
	f.Fuzz(func(t *testing.T, data []byte) {
		sum := sha256.Sum256(data)
		for _, file := range [][]byte{data, append(bytes.Clone(data), sum[:]...)} {
			store(t, path, file)
			backup, err := OpenBackup(path)
			if err != nil {
				continue
			}
			for _, saved := range backup.Saved {
				checkSource(t, saved, saved.Last, len(file))
			}
			var copied bytes.Buffer
			if _, err := backup.WriteTo(&copied); err != nil || backup.Close() != nil || !bytes.Equal(copied.Bytes(), file) {
				t.Fatalf("the copy of an accepted backup differs: %v", err)
			}
		}
	})
}

// FuzzArchive makes a file of each three bytes of names. Its logs hold records, with valid checksums.
func FuzzArchive(f *testing.F) {
	f.Add([]byte{0, 0, 1, 1, 1, 4, 1, 4, 9}, []byte{2, 2, 'a', 2, 5, 'b'})
	f.Fuzz(func(t *testing.T, names, records []byte) {
		const maxFiles = 6
		var log bytes.Buffer
		w := snapshot.NewWriter(&log, format)
		_, _ = w.Write(records) // a bytes.Buffer does not fail
		_ = w.Close()
		dir := t.TempDir()
		for names = names[:min(len(names), 3*maxFiles)]; len(names) >= 3; names = names[3:] {
			after, last := uint64(int8(names[1])), uint64(int8(names[2]))
			name := fmt.Sprintf(logFileName, after, last)
			if names[0]%2 == 0 {
				name = fmt.Sprintf(stateFileName, last)
			}
			store(t, filepath.Join(dir, name), log.Bytes())
		}
		archive, err := OpenArchive(dir)
		if err != nil {
			t.Fatal(err)
		}
		checkSource(t, archive, archive.Last(), maxFiles*log.Len())
		checkSource(t, archive, math.MaxUint64, maxFiles*log.Len())
	})
}
