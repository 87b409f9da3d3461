// Package replay runs stored history through a service, offline, and changes none of it.
package replay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
)

// Source is the history in a data directory or a backup.
type Source struct {
	history.Source

	ClusterID string
	// Last is the index of the last entry.
	Last uint64
	// Member describes a data directory, and is nil for a backup.
	Member *Member

	close []func() error
}

// Member is what a stopped member's directory says of it.
type Member struct {
	membership.Identity
	history.Extent

	// LastTerm is the Raft term of the entry at Last.
	LastTerm uint64
	// Fenced means that its snapshot may not be sound.
	Fenced bool
	// Skipped lists the positions that it has been past with --skip.
	Skipped []uint64
	// Latest is its history from its latest snapshot on.
	Latest history.Source
}

// Open opens a backup file, or a stopped member's directory from as far back as its log reaches.
func Open(path string) (*Source, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w: name a data directory or a backup", err)
	}
	if !info.IsDir() {
		backup, err := history.OpenBackup(path)
		if err != nil {
			return nil, err
		}
		return &Source{Source: backup, ClusterID: backup.ClusterID, Last: backup.Last, close: []func() error{backup.Close}}, nil
	}
	s := &Source{}
	if err := s.openDir(path); err != nil {
		_ = s.Close() // it was only read
		return nil, err
	}
	return s, nil
}

func (s *Source) openDir(path string) error {
	dir, err := membership.Inspect(path)
	if err != nil {
		return err
	}
	s.close = append(s.close, dir.Close)
	m := &Member{Identity: dir.Identity()}
	stored, err := raft.OpenStored(dir.RaftDir(), m.ClusterID, catalog.DefaultID, m.Replica)
	if err != nil {
		return err
	}
	s.close = append(s.close, stored.Close)
	if m.Extent, err = stored.Extent(); err != nil {
		return err
	}
	if m.LastTerm, err = stored.LastTerm(m.Extent); err != nil {
		return err
	}
	m.Latest = stored
	m.Fenced, m.Skipped, err = divergence.Inspect(filepath.Join(raft.GroupDir(dir.RaftDir(), catalog.DefaultID), divergence.FileName))
	s.Source, s.ClusterID, s.Last, s.Member = stored.Earliest(), m.ClusterID, m.Last, m
	return err
}

// AddArchive makes the history begin as early, and end as late, as an archive
// allows. root is what nodes were given, or a folder in it.
func (s *Source) AddArchive(root string) error {
	if _, err := os.Stat(root); err != nil {
		return fmt.Errorf("cannot read the archive: %w", err)
	}
	dirs := []string{root}
	for _, parent := range []string{root, filepath.Join(root, s.ClusterID)} {
		members, _ := os.ReadDir(parent) // at most one of them has any
		for _, member := range members {
			if strings.HasPrefix(member.Name(), "member-") {
				dirs = append(dirs, filepath.Join(parent, member.Name()))
			}
		}
	}
	own, err := baseOf(s.Source)
	if err != nil {
		return err
	}
	var best *history.Archive
	var earliest uint64
	for _, dir := range dirs {
		archive, err := history.OpenArchive(dir)
		if err != nil {
			return err
		}
		if base, err := baseOf(archive); err == nil && archive.Last() >= own && (best == nil || base < earliest) {
			best, earliest = archive, base
		}
	}
	switch {
	case best == nil:
		return fmt.Errorf("%s has no archive of cluster %s whose log is unbroken, and reaches this history", root, s.ClusterID)
	case earliest <= own:
		s.Source = history.Join(best, best.Last(), s.Source)
	default:
		s.Source = history.Join(s.Source, s.Last, best)
	}
	s.Last = max(s.Last, best.Last())
	return nil
}

func baseOf(source history.Source) (uint64, error) {
	index, state, err := source.Base()
	if state != nil {
		err = state.Close()
	}
	return index, err
}

// Close releases the files.
func (s *Source) Close() (err error) {
	for _, release := range s.close {
		err = errors.Join(err, release())
	}
	return err
}
