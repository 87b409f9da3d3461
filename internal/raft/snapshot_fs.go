package raft

import (
	"os"
	"path/filepath"
	"sync/atomic"

	sm "github.com/lni/dragonboat/v4/statemachine"
	"github.com/lni/vfs"
)

// writebackSize is how much of a snapshot gathers before it is sent to the disk.
const writebackSize = 512 << 10

// snapshotFS is the file system as dragonboat sees it, which it uses for
// snapshots. It keeps large files from holding up the log.
type snapshotFS struct {
	vfs.FS

	failure *atomic.Pointer[error] // the last write that failed
}

// aborting turns a failed write, as on a full disk, into the one error that
// dragonboat does not end the process on. It then drops the unfinished snapshot.
func (fs snapshotFS) aborting(err error) error {
	if err == nil {
		return nil
	}
	fs.failure.Store(&err)
	return abortError{err}
}

type abortError struct{ error }

func (abortError) Unwrap() error { return sm.ErrSnapshotAborted }

func (fs snapshotFS) MkdirAll(dir string, perm os.FileMode) error {
	return fs.aborting(fs.FS.MkdirAll(dir, perm))
}

// Create writes back as it goes. One sync of a whole snapshot would fill the
// disk's queue, and the log's syncs would wait behind it.
func (fs snapshotFS) Create(name string) (vfs.File, error) {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fs.aborting(err)
	}
	return uncachedFile{vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: writebackSize}), file, fs}, nil
}

// uncachedFile keeps a snapshot, which is seldom read, from filling the page cache.
type uncachedFile struct {
	vfs.File

	raw *os.File
	fs  snapshotFS
}

func (f uncachedFile) Write(p []byte) (int, error) {
	if len(p) >= writebackSize {
		defer uncache(f.raw)
	}
	n, err := f.File.Write(p)
	return n, f.fs.aborting(err)
}

func (f uncachedFile) Sync() error { return f.fs.aborting(f.File.Sync()) }

// RemoveAll leaves the freeing of space, which happens at a file's last close,
// to the background. Dragonboat removes a snapshot under a lock that Raft needs.
func (fs snapshotFS) RemoveAll(dir string) error {
	entries, _ := os.ReadDir(dir) // RemoveAll reports what matters
	for _, entry := range entries {
		if file, err := os.Open(filepath.Join(dir, entry.Name())); err == nil {
			defer func() { go file.Close() }() //nolint:errcheck // it was only read
		}
	}
	return fs.FS.RemoveAll(dir)
}
