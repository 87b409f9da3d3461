package raft

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	sm "github.com/lni/dragonboat/v4/statemachine"
	"github.com/lni/vfs"

	"github.com/lockstep/lockstep/internal/inject"
)

// writebackSize is how much of a snapshot gathers before it is sent to the disk.
const writebackSize = 512 << 10

// A process that is out of file descriptors usually soon has one again.
const (
	descriptorPatience = 5 * time.Second
	descriptorPause    = 50 * time.Millisecond
)

// Dragonboat builds a snapshot in a folder with one of these suffixes.
const (
	savingSuffix    = ".generating"
	receivingSuffix = ".receiving"
)

// snapshotFS is the file system as dragonboat sees it, which it uses for
// snapshots. It keeps large files from holding up the log, and errors from
// ending the process, as nearly any would:
//
//   - One in saving a snapshot aborts that snapshot.
//   - One in receiving a snapshot is a panic that the transport recovers.
//   - One in removing a file, or in opening or syncing any other folder, halts the host, and
//     dragonboat is not told. A halted log records nothing, so nothing comes to rest on it.
//   - A replica may be erased while its snapshot is being sent. Its files then seem to be there,
//     and the transport refuses what is read from them.
type snapshotFS struct {
	vfs.FS

	aborted func(path string, cause error)
	erased  func(path string) bool
	halt    func(error)
}

func isIn(suffix, path string) bool {
	return strings.HasSuffix(path, suffix) || strings.HasSuffix(filepath.Dir(path), suffix)
}

// failed returns what dragonboat is told of an error at path.
func (fs snapshotFS) failed(path string, err error) error {
	if err == nil || !isIn(savingSuffix, path) {
		return err
	}
	fs.aborted(path, err)
	return sm.ErrSnapshotAborted
}

func (fs snapshotFS) must(err error) error {
	if err != nil {
		fs.halt(fmt.Errorf("cannot change the snapshots' directory: %w", err))
	}
	return nil
}

func (fs snapshotFS) Create(name string) (vfs.File, error) {
	file, err := inject.Disk.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fs.failed(name, err)
	}
	// It writes back as it goes. One sync of a whole snapshot would fill the
	// disk's queue, and the log's syncs would wait behind it.
	if raw, ok := file.(*os.File); ok {
		file = uncachedFile{vfs.NewSyncingFile(raw, vfs.SyncingFileOptions{BytesPerSync: writebackSize}), raw}
	}
	return guardedFile{file, func(err error) error { return fs.failed(name, err) }}, nil
}

func (fs snapshotFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.FS.Open(name, options...)
	if errors.Is(err, os.ErrNotExist) && fs.erased(name) {
		return fs.FS.Open("/dev/zero")
	}
	return file, err
}

func (snapshotFS) OpenForAppend(name string) (vfs.File, error) {
	return inject.Disk.OpenFile(name, os.O_RDWR|os.O_APPEND, 0)
}

func (fs snapshotFS) OpenDir(name string) (vfs.File, error) {
	dir, err := inject.Disk.OpenFile(name, os.O_RDONLY, 0)
	for waited := time.Duration(0); (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)) && waited < descriptorPatience; waited += descriptorPause {
		time.Sleep(descriptorPause)
		dir, err = inject.Disk.OpenFile(name, os.O_RDONLY, 0)
	}
	switch {
	case errors.Is(err, os.ErrNotExist) && fs.erased(name):
		return vfs.NewMem().OpenDir("/")
	case errors.Is(err, os.ErrNotExist): // it may only be asking whether there is one
		return nil, err
	case err != nil && (isIn(savingSuffix, name) || isIn(receivingSuffix, name)):
		return nil, fs.failed(name, err)
	case err != nil:
		_ = fs.must(err)
		return vfs.NewMem().OpenDir("/")
	case isIn(savingSuffix, name) || isIn(receivingSuffix, name):
		return guardedFile{dir, func(err error) error { return fs.failed(name, err) }}, nil
	default:
		return guardedFile{dir, fs.must}, nil
	}
}

// MkdirAll keeps the folder to its owner, like all others in a data directory.
func (fs snapshotFS) MkdirAll(dir string, _ os.FileMode) error {
	return fs.failed(dir, inject.Disk.MkdirAll(dir, 0o700))
}

func (fs snapshotFS) Lock(name string) (io.Closer, error) {
	lock, err := fs.FS.Lock(name)
	if err == nil {
		_ = os.Chmod(name, 0o600) // it is empty, so a file system without modes loses nothing
	}
	return lock, err
}

func (fs snapshotFS) Rename(from, to string) error {
	return fs.failed(from, inject.Disk.Rename(from, to))
}

func (fs snapshotFS) Remove(name string) error {
	err := inject.Disk.Remove(name)
	if errors.Is(err, os.ErrNotExist) {
		return err
	}
	return fs.must(err)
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
	return fs.must(inject.Disk.RemoveAll(dir))
}

// guardedFile passes the errors of its changes through failed.
type guardedFile struct {
	vfs.File

	failed func(error) error
}

func (f guardedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, f.failed(err)
}

func (f guardedFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	return n, f.failed(err)
}

func (f guardedFile) Sync() error  { return f.failed(f.File.Sync()) }
func (f guardedFile) Close() error { return f.failed(f.File.Close()) }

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
