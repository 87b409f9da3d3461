// Package backupfile is what an operator does with backups away from a running
// cluster: save one, make one from survivors, and put one into new directories.
package backupfile

import (
	"context"
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/newfile"
)

// Progress is told how many bytes have been written to a path.
type Progress func(path string, written int64)

// Summary describes a backup that has been checked.
type Summary struct {
	history.Manifest

	// The default group's state reflects its log up to Base, and its entries reach Last.
	Base uint64 `json:"base"`
	Last uint64 `json:"last"`
	Size int64  `json:"size"`
	// Checksum is the same for every copy.
	Checksum string `json:"checksum"`
}

func open(path string) (*history.Backup, Summary, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, Summary{}, err
	}
	backup, err := history.OpenBackup(path)
	if err != nil {
		return nil, Summary{}, err
	}
	return backup, Summary{backup.Manifest, backup.Saved[0].After, backup.Saved[0].Last, info.Size(), backup.Checksum}, nil
}

// Save makes a new file of what write writes, unless that is not a whole backup.
func Save(ctx context.Context, path string, progress Progress, write func(io.Writer) error) (saved Summary, err error) {
	err = newfile.Write(path, func(out io.Writer) error {
		return write(&meter{ctx: ctx, out: out, path: path, progress: progress})
	}, func(draft string) error {
		backup, summary, err := open(draft)
		if err != nil {
			return err
		}
		saved = summary
		return backup.Close()
	})
	return saved, err
}

// meter reports progress, and lets a long copy be interrupted.
type meter struct {
	ctx      context.Context
	out      io.Writer
	path     string
	progress Progress
	written  int64
}

func (m *meter) Write(p []byte) (int, error) {
	if m.ctx.Err() != nil {
		return 0, context.Cause(m.ctx)
	}
	n, err := m.out.Write(p)
	m.written += int64(n)
	m.progress(m.path, m.written)
	return n, err
}
