// Package durable changes files so that the change survives a power cut.
package durable

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/inject"
)

// TempSuffix marks the file that Write may leave behind in a crash.
const TempSuffix = ".tmp"

// Write replaces a file with what write writes, wholly or not at all. Only its owner can read it.
func Write(path string, write func(io.Writer) error) error {
	temp := path + TempSuffix
	file, err := inject.Disk.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err := cmp.Or(write(buffered), buffered.Flush(), file.Sync(), file.Close()); err != nil {
		_ = inject.Disk.Remove(temp) // the error at hand matters more
		return err
	}
	return Rename(temp, path)
}

// WriteFile is Write for content that is at hand.
func WriteFile(path string, content []byte) error {
	return Write(path, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// Rename makes the new name durable.
func Rename(from, to string) error {
	if err := inject.Disk.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// MakeDir makes a directory that only its owner can read, and any missing parents.
func MakeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(path))
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := inject.Disk.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes a directory's entries durable.
func SyncDir(path string) error {
	dir, err := inject.Disk.OpenFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
