package history

import (
	"io"
	"iter"
)

// Join returns older's state and its log up to index, followed by newer's log.
func Join(older Source, index uint64, newer Source) Source { return joined{older, index, newer} }

type joined struct {
	Source

	index uint64
	newer Source
}

func (j joined) Entries(after, last uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if after < j.index {
			for entry, err := range j.Source.Entries(after, min(last, j.index)) {
				if !yield(entry, err) || err != nil {
					return
				}
			}
		}
		if last > j.index {
			j.newer.Entries(max(after, j.index), last)(yield)
		}
	}
}

// State is a [Source] with no log. Its Base may be read once.
type State struct {
	Index uint64
	// Write writes the state.
	Write func(io.Writer) error
}

// Base implements [Source].
func (s State) Base() (uint64, io.ReadCloser, error) {
	r, w := io.Pipe()
	go func() { _ = w.CloseWithError(s.Write(w)) }()
	return s.Index, r, nil
}

// Entries implements [Source].
func (State) Entries(_, _ uint64) iter.Seq2[Entry, error] { return func(func(Entry, error) bool) {} }
