package backupfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/replay"
)

// Survivor is a stopped member's replica of one group.
type Survivor struct {
	// Group is empty for the default one.
	Group     string `json:"group,omitempty"`
	Member    uint64 `json:"member"`
	ClusterID string `json:"clusterId"`
	// Voter is false for a standby, a joiner, or a replica that the group has since left. No write waited for those.
	Voter bool `json:"voter"`
	// Fenced means that its state is known to have differed from the others'.
	Fenced bool `json:"fenced"`
	// It knew the entries up to Committed to be committed, and has those up to Last.
	Committed uint64 `json:"committed"`
	Last      uint64 `json:"last"`
	// LastTerm is that of the last entry. The best survivor has the highest, and then the highest Last.
	LastTerm uint64 `json:"lastTerm"`
	// Unread says which other survivors' replicas are damaged, and how. Their logs may have been better.
	Unread []string `json:"unread,omitempty"`

	source *replay.Source
}

// outranks prefers a sound state, and then the log that Raft would.
func (s *Survivor) outranks(other *Survivor) bool {
	if s.Fenced != other.Fenced {
		return other.Fenced
	}
	return cmp.Or(cmp.Compare(s.LastTerm, other.LastTerm), cmp.Compare(s.Last, other.Last)) > 0
}

// Missing is a group of which no survivor has a usable replica.
type Missing struct {
	Group string `json:"group"`
	// Members are those that had it.
	Members []uint64 `json:"members"`
	Reason  string   `json:"reason"`
}

// Survivors are stopped members of one cluster, open for reading. No node can start on them until Close.
type Survivors struct {
	// Best has the best replica of the default group, and then of each other one, in name order.
	Best    []*Survivor
	Missing []Missing
	// LeftOut are the groups that the operator gave up.
	LeftOut []string

	dirs   []string
	stores []*replay.Store
}

// OpenSurvivors changes nothing in the directories. It ignores the groups that are named in without.
func OpenSurvivors(dirs, without []string) (*Survivors, error) {
	s := &Survivors{dirs: dirs}
	if err := s.open(without); err != nil {
		_ = s.Close() // they were only read
		return nil, err
	}
	return s, nil
}

func (s *Survivors) open(without []string) error {
	for _, dir := range s.dirs {
		if err := s.add(dir); err != nil {
			return err
		}
	}
	main, lack := s.best(catalog.Default(), func(store *replay.Store, _ uint64) bool {
		listed, _ := store.Member.Roster.ByReplica(store.Member.Replica)
		return listed.Voter
	})
	if main == nil {
		return fmt.Errorf("there is no log to recover in %s (%s): use another survivor, or a backup", strings.Join(s.dirs, ", "), lack)
	}
	s.Best = []*Survivor{main}
	groups, err := s.groups(main.source)
	if err != nil {
		return err
	}
	if err := s.leaveOut(groups, without); err != nil {
		return err
	}
	for _, spec := range groups {
		if !slices.Contains(s.LeftOut, spec.Name) {
			s.choose(spec)
		}
	}
	return nil
}

func (s *Survivors) add(dir string) error {
	if info, err := os.Stat(dir); err != nil {
		return fmt.Errorf("%w: name a stopped member's data directory first", err)
	} else if !info.IsDir() {
		return fmt.Errorf("%s is not a member's data directory: for a backup, use 'lockstep restore'", dir)
	}
	store, err := replay.Open(dir)
	if err != nil {
		return err
	}
	if s.stores = append(s.stores, store); store.ClusterID != s.stores[0].ClusterID {
		return fmt.Errorf("%s belongs to cluster %s, and %s to cluster %s: name survivors of one cluster", dir, store.ClusterID, s.dirs[0], s.stores[0].ClusterID)
	}
	return nil
}

// groups lists those of the newest catalog that a survivor has applied, and any that the rest
// of the default group's log creates. That rest may never have taken effect, so its drops do not count.
func (s *Survivors) groups(main *replay.Source) ([]catalog.Group, error) {
	applied := slices.MaxFunc(s.stores, func(a, b *replay.Store) int {
		return cmp.Compare(a.Member.Catalog.Version, b.Member.Catalog.Version)
	}).Member.Catalog
	logged, err := lastCatalog(main)
	if err != nil {
		return nil, fmt.Errorf("cannot read the default group's log: %w", err)
	}
	groups := slices.Clone(applied.Groups)
	for _, created := range logged.Groups {
		if logged.Version > applied.Version && created.ID > applied.LastID {
			groups = append(slices.DeleteFunc(groups, func(g catalog.Group) bool { return g.Name == created.Name }), created)
		}
	}
	slices.SortFunc(groups, func(a, b catalog.Group) int { return strings.Compare(a.Name, b.Name) })
	return groups, nil
}

// lastCatalog is empty if the log since the snapshot has none.
func lastCatalog(main *replay.Source) (last catalog.Catalog, err error) {
	encoded := "{}"
	for stored, err := range main.Latest.Entries(main.Replica.Snapshot, main.Last) {
		if err != nil {
			return last, err
		}
		entry, _, err := wire.DecodeEntry(stored.Data)
		if err != nil {
			return last, err
		}
		for _, command := range entry.Commands {
			encoded = cmp.Or(command.Catalog, encoded)
		}
	}
	err = json.Unmarshal([]byte(encoded), &last)
	return last, err
}

func (s *Survivors) leaveOut(groups []catalog.Group, without []string) error {
	for _, typed := range without {
		switch name, err := catalog.CleanName(typed); {
		case err != nil:
			return err
		case name == catalog.DefaultName:
			return errors.New("the default group cannot be left out")
		case !slices.ContainsFunc(groups, func(g catalog.Group) bool { return g.Name == name }):
			return fmt.Errorf("there is no group %q to leave out: --dry-run lists them", name)
		case !slices.Contains(s.LeftOut, name):
			s.LeftOut = append(s.LeftOut, name)
		}
	}
	return nil
}

func (s *Survivors) choose(spec catalog.Group) {
	best, lack := s.best(spec.Outline(), func(_ *replay.Store, replica uint64) bool {
		return slices.ContainsFunc(spec.Seats, func(seat catalog.Seat) bool { return seat.Replica == replica && seat.Voter })
	})
	if best != nil {
		best.Group, s.Best = spec.Name, append(s.Best, best)
		return
	}
	missing := Missing{Group: spec.Name, Reason: lack}
	for _, seat := range spec.Seats {
		missing.Members = append(missing.Members, seat.Member)
	}
	s.Missing = append(s.Missing, missing)
}

// best returns nil, and why, if no survivor has the group.
func (s *Survivors) best(group catalog.Outline, votes func(store *replay.Store, replica uint64) bool) (best *Survivor, lack string) {
	var lacks, unread []string
	for _, store := range s.stores {
		at := slices.IndexFunc(store.Groups, func(source *replay.Source) bool { return source.Group.ID == group.ID })
		if at < 0 {
			lacks = append(lacks, fmt.Sprintf("member %d has no replica of it", store.Member.Member))
			continue
		}
		source := store.Groups[at]
		if source.Lack != nil {
			lacks = append(lacks, source.Lack.Error())
			if !errors.Is(source.Lack, replay.ErrNoReplica) {
				unread = append(unread, fmt.Sprintf("member %d's replica cannot be read (%v)", store.Member.Member, source.Lack))
			}
			continue
		}
		r := source.Replica
		source.Group = group // its own entry may be older
		found := &Survivor{
			Member: store.Member.Member, ClusterID: store.ClusterID, Voter: votes(store, r.ID), Fenced: r.Fenced,
			Committed: max(r.Committed, r.Snapshot), Last: source.Last, LastTerm: r.LastTerm, source: source,
		}
		if best == nil || found.outranks(best) {
			best = found
		}
	}
	if best != nil {
		best.Unread = unread
	}
	return best, strings.Join(lacks, "; ")
}

// Close releases the directories.
func (s *Survivors) Close() (err error) {
	for _, store := range s.stores {
		err = errors.Join(err, store.Close())
	}
	return err
}
