package raft

import (
	"errors"
	"io"

	sm "github.com/lni/dragonboat/v4/statemachine"

	"github.com/lockstep/lockstep/internal/history"
)

// StateMachine is what a group replicates. Its methods report no errors, since
// dragonboat would end the process on any; it must stop by itself instead.
type StateMachine interface {
	// Begin comes first, with what was stored before this start. Only it may fail.
	Begin(stored history.Source, extent history.Extent) error
	// Apply runs an entry, which is read-only, and reports whether it counted.
	// Indexes rise, with gaps.
	Apply(index uint64, entry []byte) (accepted bool)
	// Capture runs between entries. The function that it returns is called once,
	// while later entries are being applied.
	Capture() func(io.Writer) error
	// Restore replaces the state. name says where the snapshot is kept.
	Restore(name string, index uint64, in io.Reader)
}

const acceptedValue = 1

// adapter makes a StateMachine dragonboat's concurrent kind, the one that can
// write a snapshot without stopping.
type adapter struct {
	state   StateMachine
	backlog *backlog
	stored  *Stored
	saving  *saving
}

func (a *adapter) Update(entries []sm.Entry) ([]sm.Entry, error) {
	for i, entry := range entries {
		a.saving.applied.Store(entry.Index) // first, as the state machine tells others of it
		if a.state.Apply(entry.Index, entry.Cmd) {
			entries[i].Result.Value = acceptedValue
		}
		a.backlog.applied(entry.Index)
	}
	return entries, nil
}

func (a *adapter) PrepareSnapshot() (any, error) {
	a.saving.begin(a.state.Capture())
	return nil, nil
}

func (a *adapter) SaveSnapshot(_ any, out io.Writer, _ sm.ISnapshotFileCollection, stop <-chan struct{}) error {
	if err := a.saving.write(stoppableWriter{out, stop}); err != nil {
		a.saving.abort(err)
		return sm.ErrSnapshotAborted // the one error that keeps the process and the log
	}
	return nil
}

func (a *adapter) RecoverFromSnapshot(in io.Reader, _ []sm.SnapshotFile, _ <-chan struct{}) error {
	extent, _ := a.stored.Extent() // dragonboat has read the same
	a.state.Restore(a.stored.snapshotFile(extent.Snapshot), extent.Snapshot, in)
	return nil
}

func (*adapter) Lookup(any) (any, error) { return nil, errors.ErrUnsupported }
func (*adapter) Close() error            { return nil }

type stoppableWriter struct {
	out  io.Writer
	stop <-chan struct{}
}

func (w stoppableWriter) Write(p []byte) (int, error) {
	select {
	case <-w.stop:
		return 0, sm.ErrSnapshotStopped
	default:
		return w.out.Write(p)
	}
}
