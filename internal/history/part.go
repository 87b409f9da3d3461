package history

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"iter"

	"github.com/lockstep/lockstep/internal/catalog"
)

// A part is one group's history in a backup. It is, in order:
//
//	the entries; see writeEntries
//	the state, which may be empty
//	a partTrailer, little-endian
//
// The entries come first so that a live member can soon compact its log again.
type partTrailer struct {
	// The state reflects the log up to Base, and the entries reach Last.
	Base, Last, StateSize uint64
}

const partTrailerSize = 3 * 8

// Part is a group on its way into a backup.
type Part struct {
	Group catalog.Outline
	// Write writes what [WritePart] does, here or on another member.
	Write func(io.Writer) error
}

// PartOf is the part that has source's state, and its log up to last.
func PartOf(group catalog.Outline, source Source, last uint64) Part {
	return Part{group, func(out io.Writer) error { return WritePart(out, source, last, func() {}) }}
}

// WritePart writes source's state and its log up to last. It calls logRead when it needs
// nothing more of source than the state that it has opened.
func WritePart(out io.Writer, source Source, last uint64, logRead func()) error {
	base, state, err := source.Base()
	if err != nil {
		return err
	}
	if state != nil {
		defer func() { _ = state.Close() }()
	}
	if base > last {
		return fmt.Errorf("a snapshot has passed entry %d: %w", last, ErrGone)
	}
	w := bufio.NewWriterSize(out, bufferSize)
	if err := writeEntries(w, source.Entries(base, last)); err != nil {
		return err
	}
	logRead()
	var size int64
	if state != nil {
		if size, err = io.Copy(w, state); err != nil {
			return err
		}
	}
	_ = binary.Write(w, binary.LittleEndian, partTrailer{base, last, uint64(size)}) // its errors are sticky
	return w.Flush()
}

// Saved is a group in an open backup. It is a [Source].
type Saved struct {
	Group catalog.Outline
	// The state reflects the log up to After, and the entries reach Last.
	After, Last uint64

	log, state *io.SectionReader
}

func openPart(group catalog.Outline, part *io.SectionReader) (*Saved, error) {
	var trailer partTrailer
	end := part.Size() - partTrailerSize
	if end < 0 {
		return nil, errDamaged
	}
	if err := binary.Read(io.NewSectionReader(part, end, partTrailerSize), binary.LittleEndian, &trailer); err != nil {
		return nil, err
	}
	if trailer.StateSize > uint64(end) || trailer.Base > trailer.Last {
		return nil, errDamaged
	}
	stateAt := end - int64(trailer.StateSize)
	return &Saved{group, trailer.Base, trailer.Last, io.NewSectionReader(part, 0, stateAt), io.NewSectionReader(part, stateAt, end-stateAt)}, nil
}

// fromStart returns a reader with a position of its own.
func fromStart(section *io.SectionReader) io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(section, 0, section.Size()), bufferSize)
}

// Base implements [Source].
func (s *Saved) Base() (uint64, io.ReadCloser, error) {
	if s.state.Size() == 0 {
		return 0, nil, nil
	}
	return s.After, io.NopCloser(fromStart(s.state)), nil
}

// Entries implements [Source].
func (s *Saved) Entries(after, last uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		err := ErrGone
		if after >= s.After {
			_, err = readEntries(fromStart(s.log), after, last, yield)
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}
