package wal

import (
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/inject"
)

// KeepProcessor lets small writes hold up the whole process if the disk stalls in
// them, for lower latency. It is for a process that is one node and nothing else.
var KeepProcessor atomic.Bool

// disk is the log's directory. Tests put one here that can lose power.
type disk interface {
	path(name string) string
	list() ([]string, error)
	open(name string, flag int) (file, error)
	rename(from, to string) error
	remove(name string) error
	// sync makes the renames and removals so far durable.
	sync() error
	// buffer returns n aligned bytes that suit its files, and the function that frees them.
	buffer(n int) ([]byte, func())
}

// file is read and written in whole blocks, from aligned buffers.
type file interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	size() (int64, error)
	// writeSynced returns when these bytes are durable. The file is open with just O_RDWR.
	writeSynced(p []byte, offset int64) error
	sync() error
}

// alignedBuffer returns n bytes that start on a block boundary, as direct I/O needs.
func alignedBuffer(n int) []byte { return align(make([]byte, n+blockSize), blockSize)[:n:n] }

func align(buffer []byte, boundary uintptr) []byte {
	return buffer[-uintptr(unsafe.Pointer(&buffer[0]))%boundary:]
}

type directory string

func (d directory) path(name string) string { return filepath.Join(string(d), name) }

func (d directory) list() (names []string, err error) {
	entries, err := os.ReadDir(string(d))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (d directory) open(name string, flag int) (file, error) {
	if flag == os.O_RDWR {
		flag |= syncedWrites
	}
	f, err := inject.Disk.OpenFile(d.path(name), flag, 0o600)
	if err != nil {
		return nil, err
	}
	raw, ok := f.(*os.File)
	if !ok {
		return injectedFile{f}, nil
	}
	bypassCache(raw)
	return &osFile{File: raw}, nil
}

func (d directory) rename(from, to string) error { return inject.Disk.Rename(d.path(from), d.path(to)) }
func (d directory) remove(name string) error     { return inject.Disk.Remove(d.path(name)) }

func (d directory) sync() error { return durable.SyncDir(string(d)) }

func (directory) buffer(n int) ([]byte, func()) { return ioBuffer(n) }

type osFile struct {
	*os.File

	quickWrites int // how many small synced writes in a row have been quick
}

func (f *osFile) size() (int64, error) { return f.Seek(0, io.SeekEnd) }

// injectedFile is on the fault runner's disk. It makes the same writes and syncs as osFile.
type injectedFile struct{ inject.File }

func (f injectedFile) size() (int64, error) { return f.Seek(0, io.SeekEnd) }
func (f injectedFile) sync() error          { return f.Sync() }

func (f injectedFile) writeSynced(p []byte, offset int64) error {
	if _, err := f.WriteAt(p, offset); err != nil || syncedWrites != 0 {
		return err
	}
	return f.Sync()
}
