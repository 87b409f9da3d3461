// Package inject is where the fault runner replaces a member's disk and clock.
// It sets the variables before its node starts. No product code sets them.
package inject

import (
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

var (
	// Clock is the wall clock of a node.
	Clock = time.Now
	// Disk takes the changes to a data directory that must survive a power cut.
	Disk FS = OS{}
)

// FS changes files as package os does. What it has written can be read without it.
type FS interface {
	// OpenFile also opens a directory, whose Sync makes its entries durable.
	OpenFile(name string, flag int, perm fs.FileMode) (File, error)
	MkdirAll(path string, perm fs.FileMode) error
	Rename(from, to string) error
	Remove(name string) error
	RemoveAll(path string) error
	// Space returns the bytes that are free on a directory's file system, and its size.
	Space(dir string) (free, total int64, err error)
}

// File is the part of [os.File] that a member uses.
type File interface {
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Sync() error
}

// OS is the real [FS]. Its files are [*os.File], for callers that need more of them.
type OS struct{}

// OpenFile implements [FS].
func (OS) OpenFile(name string, flag int, perm fs.FileMode) (File, error) {
	file, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// MkdirAll implements [FS].
func (OS) MkdirAll(path string, perm fs.FileMode) error { return os.MkdirAll(path, perm) }

// Rename implements [FS].
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements [FS].
func (OS) Remove(name string) error { return os.Remove(name) }

// RemoveAll implements [FS].
func (OS) RemoveAll(path string) error { return os.RemoveAll(path) }

// Space implements [FS].
func (OS) Space(dir string) (free, total int64, err error) {
	var about unix.Statfs_t
	err = unix.Statfs(dir, &about)
	return int64(about.Bavail * uint64(about.Bsize)), int64(about.Blocks * uint64(about.Bsize)), err
}
