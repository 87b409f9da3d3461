package backupfile

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/membership"
)

// Restore puts a backup into directories, on which nodes then found a new cluster.
// It checks everything first, and after a failure the directories are empty again.
func Restore(ctx context.Context, path string, dirs []string, progress Progress) (Summary, error) {
	if err := checkDirs(dirs); err != nil {
		return Summary{}, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return Summary{}, fmt.Errorf("%s is a directory: name a backup file first, or use 'lockstep recover' for a member's directory", path)
	}
	backup, summary, err := open(path)
	if err != nil {
		return Summary{}, err
	}
	defer func() { _ = backup.Close() }() // it was only read
	for i, dir := range dirs {
		if err := membership.PlaceBackup(dir, metered{backup, meter{ctx: ctx, path: dir, progress: progress}}); err != nil {
			for _, done := range dirs[:i] {
				_ = os.Remove(membership.BackupPath(done)) // the error at hand matters more
			}
			return Summary{}, err
		}
	}
	return summary, nil
}

type metered struct {
	backup *history.Backup
	meter  meter
}

func (m metered) WriteTo(out io.Writer) (int64, error) {
	m.meter.out = out
	return m.backup.WriteTo(&m.meter)
}

func checkDirs(dirs []string) error {
	for i, dir := range dirs {
		if err := membership.CheckEmpty(dir); err != nil {
			return err
		}
		for _, other := range dirs[:i] {
			if within(dir, other) || within(other, dir) {
				return fmt.Errorf("%s and %s overlap: give each member a directory of its own", other, dir)
			}
		}
	}
	return nil
}

// within reports whether path is dir or lies under it. Neither need exist.
func within(path, dir string) bool {
	relative, err := filepath.Rel(resolve(dir), resolve(path))
	return err == nil && filepath.IsLocal(relative)
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}
