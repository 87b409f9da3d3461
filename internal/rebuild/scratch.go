package rebuild

import (
	"bufio"
	"errors"
	"io"
	"math"
	"os"
)

// Scratch is a machine's state in a file that has no name, so no crash leaves it behind.
type Scratch struct {
	// Index is that of the last entry that the state reflects.
	Index uint64

	file *os.File
}

// NewScratch stores what write writes.
func NewScratch(dir string, index uint64, write func(io.Writer) error) (*Scratch, error) {
	file, err := os.CreateTemp(dir, "scratch-")
	if err != nil {
		return nil, err
	}
	s, buffered := &Scratch{Index: index, file: file}, bufio.NewWriterSize(file, 256<<10)
	if err := errors.Join(os.Remove(file.Name()), write(buffered), buffered.Flush()); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Reader reads the state from its start.
func (s *Scratch) Reader() io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), 256<<10)
}

// Close frees the space.
func (s *Scratch) Close() { _ = s.file.Close() }
