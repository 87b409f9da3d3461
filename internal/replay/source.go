package replay

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/history"
)

// Source is one group's history.
type Source struct {
	history.Source

	Group catalog.Outline
	// Lack says why there is no history to use. If it is set, only Group is valid.
	Lack error
	// Last is the index of the last entry.
	Last uint64
	// Latest is the same history, from its latest snapshot on.
	Latest history.Source
	// Replica is nil for a backup.
	Replica *Replica

	clusterID string
	restored  bool // its log is known to continue a backup
}

// Replica is what a stopped member's directory says of one of its replicas.
type Replica struct {
	history.Extent

	// ID is its own in Raft.
	ID uint64
	// LastTerm is the Raft term of the entry at Last.
	LastTerm uint64
	// Fenced means that its snapshot may not be sound.
	Fenced bool
	// Skipped lists the positions that it has been past with --skip.
	Skipped []uint64
}

// Part is the group's part of a backup. It must come before any archive is added.
func (s *Source) Part() history.Part { return history.PartOf(s.Group, s.Latest, s.Last) }

// begins reports whether a history of the group has a state, or else a log that needs none.
func (s *Source) begins(source history.Source, last uint64) (bool, error) {
	_, hasState, err := baseOf(source)
	if err != nil || hasState || s.restored {
		return hasState, err
	}
	for _, err := range source.Entries(0, last) {
		return err == nil, err
	}
	return false, nil
}

func baseOf(source history.Source) (index uint64, hasState bool, err error) {
	index, state, err := source.Base()
	if state != nil {
		err = state.Close()
	}
	return index, state != nil, err
}

// AddArchive makes the history begin as early, and end as late, as an archive
// allows. root is what nodes were given, or a folder in it.
func (s *Source) AddArchive(root string) error {
	dirs, err := history.FindArchives(root, s.clusterID, s.Group)
	if err != nil {
		return fmt.Errorf("cannot read the archive: %w", err)
	}
	own, _, err := baseOf(s.Source)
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
		base, hasState, err := baseOf(archive)
		if err == nil && (hasState || !s.restored) && archive.Last() >= own && (best == nil || base < earliest) {
			best, earliest = archive, base
		}
	}
	switch {
	case best == nil && own == 0 && len(dirs) > 0 && s.Group.ID != catalog.DefaultID:
		return nil // it has not compacted yet, which among many groups is usual
	case best == nil:
		return fmt.Errorf("%s has no archive of cluster %s whose log is unbroken, and reaches this history", root, s.clusterID)
	case earliest <= own:
		s.Source = history.Join(best, best.Last(), s.Source)
	default:
		s.Source = history.Join(s.Source, s.Last, best)
	}
	s.Last = max(s.Last, best.Last())
	return nil
}
