// Package replay runs stored history through a service, offline, and changes none of it.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
)

// ErrNoReplica means that a member has nothing of a group, which is no fault.
var ErrNoReplica = errors.New("has no replica")

// Store is the histories in a data directory or a backup.
type Store struct {
	ClusterID string
	// Groups has the default group, and then all others that the store knows of, in name order.
	Groups []*Source
	// Member describes a data directory, and is nil for a backup. Its catalog is not nil.
	Member *membership.Identity

	close []func() error
}

// Open opens a backup file, or a stopped member's directory from as far back as its logs reach.
func Open(path string) (*Store, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%w: name a data directory or a backup", err)
	}
	s := &Store{}
	if info.IsDir() {
		err = s.openDir(path)
	} else {
		err = s.openBackup(path)
	}
	if err != nil {
		_ = s.Close() // it was only read
		return nil, err
	}
	return s, nil
}

func (s *Store) openBackup(path string) error {
	backup, err := history.OpenBackup(path)
	if err != nil {
		return err
	}
	s.ClusterID, s.close = backup.ClusterID, append(s.close, backup.Close)
	for _, saved := range backup.Saved {
		s.Groups = append(s.Groups, &Source{Source: saved, Group: saved.Group, Last: saved.Last, Latest: saved, clusterID: s.ClusterID})
	}
	return nil
}

func (s *Store) openDir(path string) error {
	dir, err := membership.Inspect(path)
	if err != nil {
		return err
	}
	m := new(dir.Identity())
	m.Catalog = cmp.Or(m.Catalog, &catalog.Catalog{})
	s.ClusterID, s.Member, s.close = m.ClusterID, m, append(s.close, dir.Close)
	main, err := raft.OpenStored(dir.RaftDir(), m.ClusterID, catalog.DefaultID, m.Replica)
	if err != nil {
		return err
	}
	s.close = append(s.close, main.Close)
	for _, group := range m.Catalog.Outlines() {
		source := &Source{Group: group, clusterID: s.ClusterID, restored: m.Founding.Restored != ""}
		seat, seated := catalog.Seat{Replica: m.Replica}, true
		if spec := m.Catalog.Find(group.Name); spec != nil {
			seat, seated = spec.SeatOn(m.Replica)
			source.restored = spec.Restored
		}
		if source.Lack = fmt.Errorf("member %d %w of it", m.Member, ErrNoReplica); seated {
			source.Lack = source.openReplica(main, dir.RaftDir(), m.Member, seat.Replica)
		}
		s.Groups = append(s.Groups, source)
	}
	return nil
}

func (s *Source) openReplica(main *raft.Stored, dir string, member, replicaID uint64) (err error) {
	stored, r := main.Sibling(s.Group.ID, replicaID), &Replica{ID: replicaID}
	if r.Extent, err = stored.Extent(); err != nil {
		return err
	}
	s.Source, s.Latest, s.Last, s.Replica = stored.Earliest(), stored, max(r.Last, r.Snapshot), r
	switch begins, err := s.begins(s.Latest, s.Last); {
	case err != nil:
		return err
	case !begins:
		return fmt.Errorf("member %d %w with any history yet", member, ErrNoReplica)
	}
	if begins, _ := s.begins(s.Source, s.Last); !begins { // as for a member that joined a restored group
		s.Source = s.Latest
	}
	if r.LastTerm, err = stored.LastTerm(r.Extent); err != nil {
		return err
	}
	r.Fenced, r.Skipped, err = divergence.Inspect(filepath.Join(raft.GroupDir(dir, s.Group.ID), divergence.FileName))
	return err
}

// Find returns the group with a name as someone typed it.
func (s *Store) Find(typed string) (*Source, error) {
	name, err := catalog.CleanName(typed)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(s.Groups, func(source *Source) bool { return source.Group.Name == name })
	if at < 0 {
		return nil, fmt.Errorf("this history has no group %q: replay it without --group to see those that it has", name)
	}
	return s.Groups[at], nil
}

// Close releases the files.
func (s *Store) Close() (err error) {
	for _, release := range s.close {
		err = errors.Join(err, release())
	}
	return err
}
