// Package newfile makes a durable file that never takes the place of another.
package newfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/durable"
)

// CheckFree refuses a path that is taken, or that is in no directory.
func CheckFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return taken(path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("there is no directory %s: make it first", filepath.Dir(path))
	}
	return nil
}

func taken(path string) error {
	return fmt.Errorf("%s exists, and is not overwritten: choose a new name", path)
}

// Write writes a file that only its owner can read. The file takes its name only
// when it is whole and check, if that is set, has passed it under another.
func Write(path string, write func(io.Writer) error, check func(draft string) error) error {
	if err := CheckFree(path); err != nil {
		return err
	}
	draft := path + "." + rand.Text()[:8] + ".partial"
	defer func() { _ = os.Remove(draft) }() // it may be gone
	if err := durable.Write(draft, write); err != nil {
		if fault, ok := errors.AsType[*fs.PathError](err); ok && fault.Path == draft+durable.TempSuffix {
			fault.Path = path // the name that the user knows
		}
		return err
	}
	if check != nil {
		if err := check(draft); err != nil {
			return err
		}
	}
	// Unlike a rename, a link fails if the name has been taken meanwhile.
	if os.Link(draft, path) == nil {
		return errors.Join(os.Remove(draft), durable.SyncDir(filepath.Dir(path)))
	}
	if err := CheckFree(path); err != nil {
		return err
	}
	return durable.Rename(draft, path) // the file system has no links
}
