package raft

import (
	"os"
	"path/filepath"

	"github.com/lni/vfs"
)

// writebackSize is how much of a snapshot gathers before it is sent to the disk.
const writebackSize = 512 << 10

// snapshotFS is the file system as dragonboat sees it, which it uses for
// snapshots. It keeps large files from holding up the log.
type snapshotFS struct{ vfs.FS }

// Create writes back as it goes. One sync of a whole snapshot would fill the
// disk's queue, and the log's syncs would wait behind it.
func (snapshotFS) Create(name string) (vfs.File, error) {
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	return uncachedFile{vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: writebackSize}), file}, nil
}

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
func (fs snapshotFS) RemoveAll(dir string) error {
	entries, _ := os.ReadDir(dir) // RemoveAll reports what matters
	for _, entry := range entries {
		if file, err := os.Open(filepath.Join(dir, entry.Name())); err == nil {
			defer func() { go file.Close() }() //nolint:errcheck // it was only read
		}
	}
	return fs.FS.RemoveAll(dir)
}
