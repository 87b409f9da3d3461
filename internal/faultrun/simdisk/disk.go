// Package simdisk is a disk that can be slow, fill up, fail and lose its power.
//
// Every change goes to the real file system at once, which plays the cache. The
// disk remembers how to undo each one until it is synced, and a power cut undoes
// some: any of a file's unsynced sectors, and the latest unsynced changes of name.
// Nothing is really synced, so runs do not wait for the host's disk.
package simdisk

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"time"
)

// size is that of the disk, which is empty unless it is said to be full.
const size = 1 << 40

// Conditions are how the disk behaves. The zero value is a sound one that takes no time.
type Conditions struct {
	// Latency is how long a sync takes on average.
	Latency time.Duration
	// Full leaves only Free bytes for files to grow by.
	Full bool
	Free int64
	// Failing is the chance that a change or a sync fails.
	Failing float64
}

// Disk is an [inject.FS]. It is safe for concurrent use.
type Disk struct {
	trash  string
	struck func(effect string)

	mu           sync.Mutex
	rand         *rand.Rand
	conditions   Conditions
	stalledUntil time.Time
	writes       []*write  // unsynced, oldest first
	namings      []*naming // likewise
	trashed      int
	doom         func(path string)
}

// New returns a disk that keeps removed files in trash, an empty directory on the
// same file system, and tells struck of each fault that has an effect.
func New(seed uint64, trash string, struck func(effect string)) *Disk {
	return &Disk{trash: trash, struck: struck, rand: rand.New(rand.NewPCG(seed, 0))}
}

// Set changes the conditions.
func (d *Disk) Set(conditions Conditions) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.conditions = conditions
}

// Stall holds up every sync for a while, those under way included.
func (d *Disk) Stall(duration time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stalledUntil = time.Now().Add(duration)
}

// Space implements [inject.FS].
func (d *Disk) Space(string) (free, total int64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.conditions.Full {
		return d.conditions.Free, size, nil
	}
	return size, size, nil
}

// admit returns the error of an operation that needs this much more space. mu is held.
func (d *Disk) admit(op, path string, growth int64) error {
	switch c := &d.conditions; {
	case d.rand.Float64() < c.Failing:
		d.struck("I/O error")
		return &os.PathError{Op: op, Path: path, Err: syscall.EIO}
	case c.Full && growth > c.Free:
		d.struck("no space left")
		return &os.PathError{Op: op, Path: path, Err: syscall.ENOSPC}
	case c.Full:
		c.Free -= growth
	}
	return nil
}

// awaitSync takes the time of a sync, with mu released.
func (d *Disk) awaitSync(path string) error {
	if d.doom != nil {
		d.doom(path)
	}
	for wait := time.Duration(d.rand.Float64() * 2 * float64(d.conditions.Latency)); wait > 0; wait = time.Until(d.stalledUntil) {
		d.mu.Unlock()
		time.Sleep(wait)
		d.mu.Lock()
	}
	return d.admit("sync", path, 0)
}

// CutPower loses power just before a sync of a path that matches, after letting
// spared of them pass, or else once patience runs out. It then calls die, which
// must end the process: no operation returns after the cut.
func (d *Disk) CutPower(matches func(path string) bool, spared int, patience time.Duration, die func()) {
	cut := func() {
		d.loseWrites()
		d.loseNamings()
		die()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.doom = func(path string) {
		if matches(path) {
			if spared--; spared < 0 {
				cut()
			}
		}
	}
	time.AfterFunc(patience, func() {
		d.mu.Lock()
		cut()
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func inodeOf(info fs.FileInfo) uint64 {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return stat.Ino
}
