// Package history is what a replica can be made from: a stored state and the log
// entries after it. It holds the two forms that live outside a data directory,
// backups and archives, and reads neither states nor entries.
package history

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/snapshot"
)

// ErrGone means that entries have been removed from the log, behind a newer state.
var ErrGone = errors.New("the log does not reach back that far")

// Entry is one entry of a log. Indexes rise, with gaps.
type Entry struct {
	Index uint64
	// Data is read-only.
	Data []byte
}

// Source is a state and the log that follows it.
type Source interface {
	// Base opens the state that reflects the entries up to index.
	// It is nil for a log that runs from nothing.
	Base() (index uint64, state io.ReadCloser, err error)
	// Entries yields those with indexes above after and up to last. An error ends it.
	Entries(after, last uint64) iter.Seq2[Entry, error]
}

// Extent is how far a member's stored history reaches, in log indexes.
type Extent struct {
	// Snapshot is 0 if there is none.
	Snapshot uint64
	// The entries after Committed and up to Last may be committed, or never be.
	Committed, Last uint64
}

// format is that of backups and of archives.
const format = 1

const bufferSize = 256 << 10

func checkFormat(what string, version uint32) error {
	if version != format {
		return fmt.Errorf("the %s has format version %d and this binary reads version %d: use a newer binary", what, version, format)
	}
	return nil
}

// writeEntries writes a stream of package snapshot, with a record for each
// entry: its index as a varint, then its data.
func writeEntries(out io.Writer, entries iter.Seq2[Entry, error]) error {
	w := snapshot.NewWriter(out, format)
	var record []byte
	for entry, err := range entries {
		if err == nil {
			record = append(binary.AppendUvarint(record[:0], entry.Index), entry.Data...)
			err = w.WriteRecord(record)
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}

// readEntries passes on the entries in a range. It reports whether yield wants more.
func readEntries(in io.Reader, after, last uint64, yield func(Entry, error) bool) (more bool, err error) {
	r, err := snapshot.NewReader(in)
	if err != nil {
		return false, err
	}
	if err := checkFormat("log", r.Version()); err != nil {
		return false, err
	}
	for record, err := range r.Records() {
		var entry Entry
		if err == nil {
			entry.Index, entry.Data, err = wire.CutVarint(record)
		}
		if err != nil || entry.Index > last || entry.Index > after && !yield(entry, nil) {
			return false, err
		}
	}
	return true, nil
}
