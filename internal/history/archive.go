package history

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/durable"
)

// The files of an archive. A log file holds the entries above its first number
// and up to its second. A state is there wherever the log has a gap, so that
// what follows the gap can be replayed.
const (
	logFileName   = "log-%020d-%020d"
	stateFileName = "state-%020d"
)

// Archive is a directory that keeps one group's log after compaction. It is a
// [Source] that begins as early as its log is unbroken. Old files may be removed.
type Archive struct {
	dir    string
	logs   []span // in order
	states map[uint64]bool
}

type span struct{ after, last uint64 }

// OpenArchive lists a directory, which may be missing.
func OpenArchive(dir string) (*Archive, error) {
	a := &Archive{dir: dir, states: map[uint64]bool{}}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		var s span
		if _, _ = fmt.Sscanf(file.Name(), logFileName, &s.after, &s.last); file.Name() == fmt.Sprintf(logFileName, s.after, s.last) {
			a.logs = append(a.logs, s)
		} else if _, _ = fmt.Sscanf(file.Name(), stateFileName, &s.last); file.Name() == fmt.Sprintf(stateFileName, s.last) {
			a.states[s.last] = true
		}
	}
	return a, nil
}

// Last is the index up to which the archive reaches, or 0.
func (a *Archive) Last() (last uint64) {
	for index := range a.states {
		last = max(last, index)
	}
	if len(a.logs) > 0 {
		last = max(last, a.logs[len(a.logs)-1].last)
	}
	return last
}

// Extend adds what source has up to last, durably.
func (a *Archive) Extend(source Source, last uint64) error {
	if err := durable.MakeDir(a.dir); err != nil {
		return err
	}
	after, err := a.Last(), ErrGone
	if len(a.logs)+len(a.states) > 0 {
		err = a.addLog(source, span{after, last})
	}
	if !errors.Is(err, ErrGone) {
		return err
	}
	if after, err = a.addState(source); err != nil {
		return err
	}
	return a.addLog(source, span{after, last})
}

func (a *Archive) addLog(source Source, s span) error {
	if s.last <= s.after {
		return nil
	}
	err := durable.Write(a.logPath(s), func(out io.Writer) error { return writeEntries(out, source.Entries(s.after, s.last)) })
	if err == nil {
		a.logs = append(a.logs, s)
	}
	return err
}

func (a *Archive) addState(source Source) (index uint64, err error) {
	index, state, err := source.Base()
	if state == nil {
		return 0, err
	}
	defer func() { _ = state.Close() }()
	err = durable.Write(a.statePath(index), func(out io.Writer) error {
		_, err := io.Copy(out, state)
		return err
	})
	if err == nil {
		a.states[index] = true
	}
	return index, err
}

func (a *Archive) logPath(s span) string {
	return filepath.Join(a.dir, fmt.Sprintf(logFileName, s.after, s.last))
}

func (a *Archive) statePath(index uint64) string {
	return filepath.Join(a.dir, fmt.Sprintf(stateFileName, index))
}

// Base implements [Source].
func (a *Archive) Base() (uint64, io.ReadCloser, error) {
	at := a.Last()
	earliest, found := at, a.states[at]
	for i := len(a.logs) - 1; i >= 0 && a.logs[i].last == at; i-- {
		if at = a.logs[i].after; at == 0 || a.states[at] {
			earliest, found = at, true
		}
	}
	switch {
	case !found:
		return 0, nil, fmt.Errorf("the archive %s has no state from which its log runs: %w", a.dir, ErrGone)
	case !a.states[earliest]:
		return 0, nil, nil
	}
	file, err := os.Open(a.statePath(earliest))
	if err != nil {
		return 0, nil, err
	}
	return earliest, file, nil
}

// Entries implements [Source].
func (a *Archive) Entries(after, last uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		at := after
		for _, s := range a.logs {
			if s.after > at || s.last <= at || at >= last {
				continue
			}
			more, err := a.read(s, at, last, yield)
			if err != nil {
				yield(Entry{}, fmt.Errorf("the archive's file %s cannot be read: %w", a.logPath(s), err))
			}
			if at = s.last; !more {
				return
			}
		}
		if at < last {
			yield(Entry{}, fmt.Errorf("the archive %s lacks the entries after index %d: %w", a.dir, at, ErrGone))
		}
	}
}

func (a *Archive) read(s span, after, last uint64, yield func(Entry, error) bool) (more bool, err error) {
	file, err := os.Open(a.logPath(s))
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	return readEntries(bufio.NewReaderSize(file, bufferSize), after, last, yield)
}
