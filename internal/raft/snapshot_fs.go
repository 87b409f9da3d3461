package raft

import (
	"os"
	"path/filepath"

	"github.com/lni/vfs"

	"github.com/lockstep/lockstep/internal/inject"
)

// writebackSize is how much of a snapshot gathers before it is sent to the disk.
const writebackSize = 512 << 10

// snapshotFS is the file system as dragonboat sees it, which it uses for
// snapshots. It keeps large files from holding up the log.
type snapshotFS struct{ vfs.FS }

// Create writes back as it goes. One sync of a whole snapshot would fill the
// disk's queue, and the log's syncs would wait behind it.
func (snapshotFS) Create(name string) (vfs.File, error) {
	file, err := inject.Disk.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	raw, ok := file.(*os.File)
	if !ok {
		return file, nil
	}
	return uncachedFile{vfs.NewSyncingFile(raw, vfs.SyncingFileOptions{BytesPerSync: writebackSize}), raw}, nil
}

func (snapshotFS) OpenForAppend(name string) (vfs.File, error) {
	return inject.Disk.OpenFile(name, os.O_RDWR|os.O_APPEND, 0)
}

func (snapshotFS) OpenDir(name string) (vfs.File, error) {
	return inject.Disk.OpenFile(name, os.O_RDONLY, 0)
}

func (snapshotFS) MkdirAll(dir string, perm os.FileMode) error {
	return inject.Disk.MkdirAll(dir, perm)
}
func (snapshotFS) Rename(from, to string) error { return inject.Disk.Rename(from, to) }
func (snapshotFS) Remove(name string) error     { return inject.Disk.Remove(name) }

// uncachedFile keeps a snapshot, which is seldom read, from filling the page cache.
type uncachedFile struct {
	vfs.File

	raw *os.File
}

func (f uncachedFile) Write(p []byte) (int, error) {
	if len(p) >= writebackSize {
		defer uncache(f.raw)
	}
	return f.File.Write(p)
}

// RemoveAll leaves the freeing of space, which happens at a file's last close,
// to the background. Dragonboat removes a snapshot under a lock that Raft needs.
func (snapshotFS) RemoveAll(dir string) error {
	entries, _ := os.ReadDir(dir) // RemoveAll reports what matters
	for _, entry := range entries {
		if file, err := os.Open(filepath.Join(dir, entry.Name())); err == nil {
			defer func() { go file.Close() }() //nolint:errcheck // it was only read
		}
	}
	return inject.Disk.RemoveAll(dir)
}
