package backupfile

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/membership"
)

// Recover makes one backup of each group's best snapshot and whole log. That goes
// to file, if it is set, and into dirs as by [Restore]. There must be one or the other.
func (s *Survivors) Recover(ctx context.Context, file string, dirs []string, progress Progress) (Summary, error) {
	if err := s.checkComplete(); err != nil {
		return Summary{}, err
	}
	for _, path := range append([]string{file}, dirs...) {
		if path != "" && slices.ContainsFunc(s.dirs, func(dir string) bool { return within(path, dir) }) {
			return Summary{}, fmt.Errorf("%s is within the survivor's directory, which must stay as it is: choose another", path)
		}
	}
	if err := checkDirs(dirs); err != nil {
		return Summary{}, err
	}
	for _, dir := range dirs {
		if file != "" && within(file, dir) {
			return Summary{}, fmt.Errorf("%s is within %s, which must be empty: choose another place for it", file, dir)
		}
	}
	if file == "" {
		if err := durable.MakeDir(dirs[0]); err != nil {
			return Summary{}, err
		}
		file, dirs = membership.BackupPath(dirs[0]), dirs[1:]
	}
	var parts []history.Part
	for _, best := range s.Best {
		parts = append(parts, best.source.Part())
	}
	summary, err := Save(ctx, file, progress, func(out io.Writer) error { return history.WriteBackup(out, s.Best[0].ClusterID, parts...) })
	if err != nil || len(dirs) == 0 {
		return summary, err
	}
	if summary, err = Restore(ctx, file, dirs, progress); err != nil {
		_ = os.Remove(file) // so that the same command can be given again
	}
	return summary, err
}

func (s *Survivors) checkComplete() error {
	if len(s.Missing) == 0 {
		return nil
	}
	var names, places []string
	for _, missing := range s.Missing {
		names = append(names, missing.Group)
		places = append(places, fmt.Sprintf("%s (it was on the members %v; %s)", missing.Group, missing.Members, missing.Reason))
	}
	return fmt.Errorf("there is no usable replica of %s: add a survivor that has one with --also DIR, or give up their data with --without %s",
		strings.Join(places, ", "), strings.Join(names, ","))
}
