// Package disk watches the room on a data directory's file system, so that a member
// can stop writing before a write fails, and go on when there is room again.
package disk

import (
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/inject"
)

const (
	// The reserve is this, or a tenth of a small file system, unless it is given.
	usualReserve = 512 << 20
	// fastestFill is more bytes a second than a member writes.
	fastestFill = 1 << 30
	// snapshotMargin covers a snapshot's growth and the files around it.
	snapshotMargin = 4 << 20

	minInterval   = 20 * time.Millisecond
	maxInterval   = time.Second
	usageInterval = 2 * time.Second
)

// State is one look at the disk. Sizes are in bytes.
type State struct {
	Used, Free int64
	// Needed is the reserve and room for one snapshot.
	Needed int64
	// Low means that less than that is free, so no new messages should come.
	Low bool
	// Full means that half the reserve is gone too, so no entry may be stored.
	Full bool
}

// Watcher watches one directory.
type Watcher struct {
	dir      string
	reserve  int64
	state    atomic.Pointer[State]
	measured time.Time
}

// NewWatcher returns a watcher that has looked once. A reserve of 0 is the usual one.
func NewWatcher(dir string, reserve int64) *Watcher {
	w := &Watcher{dir: dir, reserve: reserve}
	w.state.Store(&State{})
	w.Look(0)
	return w
}

// State is that of the last look. It is safe for concurrent use.
func (w *Watcher) State() State { return *w.state.Load() }

// HasRoomFor reports whether a snapshot of about this size fits. It is safe for concurrent use.
func (w *Watcher) HasRoomFor(snapshotSize int64) bool {
	return w.State().Free > snapshotSize+snapshotMargin
}

// Look looks again, and says how soon the next look is due. Calls must not overlap.
func (w *Watcher) Look(snapshotSize int64) (State, time.Duration) {
	state := w.State()
	free, total, err := inject.Disk.Space(w.dir)
	if err != nil { // the log reports a disk that has failed
		return state, maxInterval
	}
	reserve := w.reserve
	if reserve == 0 {
		reserve = min(usualReserve, total/10)
	}
	state.Free, state.Needed = free, reserve+snapshotSize
	state.Low, state.Full = state.Free < state.Needed, state.Free < reserve/2
	if time.Since(w.measured) > usageInterval || state.Used < 1<<20 { // the log is about to be made
		state.Used, w.measured = usage(w.dir), time.Now()
	}
	w.state.Store(&state)
	untilLow := time.Duration(float64(state.Free-state.Needed) / fastestFill * float64(time.Second))
	return state, min(max(untilLow, minInterval), maxInterval)
}

// usage is the size of the files under dir.
func usage(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() { // a running member removes files
			size += info.Size()
		}
		return nil
	})
	return size
}
