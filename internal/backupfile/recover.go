package backupfile

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/replay"
)

// Survivor is a stopped member, open for reading. No node can start on it until Close.
type Survivor struct {
	Member    uint64 `json:"member"`
	ClusterID string `json:"clusterId"`
	// Voter is false for a standby or a joiner, for which no write ever waited.
	Voter bool `json:"voter"`
	// Fenced means that its state is known to have differed from the others'.
	Fenced bool `json:"fenced"`
	// It knew the entries up to Committed to be committed, and has those up to Last.
	Committed uint64 `json:"committed"`
	Last      uint64 `json:"last"`
	// LastTerm is that of the last entry. The best survivor has the highest, and then the highest Last.
	LastTerm uint64 `json:"lastTerm"`

	dir    string
	source *replay.Source
}

// OpenSurvivor changes nothing in the directory.
func OpenSurvivor(dir string) (*Survivor, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("%w: name a stopped member's data directory first", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a member's data directory: for a backup, use 'lockstep restore'", dir)
	}
	source, err := replay.Open(dir)
	if err != nil {
		return nil, err
	}
	m := source.Member
	listed, _ := m.Roster.ByReplica(m.Replica)
	s := &Survivor{
		Member: m.Member, ClusterID: m.ClusterID, Voter: listed.Voter, Fenced: m.Fenced,
		Committed: max(m.Committed, m.Snapshot), Last: max(m.Last, m.Snapshot), LastTerm: m.LastTerm, dir: dir, source: source,
	}
	if s.Last == 0 {
		_ = s.Close() // it was only read
		return nil, fmt.Errorf("member %d in %s has no log yet: use another survivor, or a backup", m.Member, dir)
	}
	return s, nil
}

// Close releases the directory.
func (s *Survivor) Close() error { return s.source.Close() }

// Recover makes one backup of the survivor's snapshot and its whole log. That goes
// to file, if it is set, and into dirs as by [Restore]. There must be one or the other.
func (s *Survivor) Recover(ctx context.Context, file string, dirs []string, progress Progress) (Summary, error) {
	for _, path := range append([]string{file}, dirs...) {
		if path != "" && within(path, s.dir) {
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
	summary, err := Save(ctx, file, progress, func(out io.Writer) error {
		return history.WriteBackup(out, s.ClusterID, s.source.Member.Latest, s.Last, nil)
	})
	if err != nil || len(dirs) == 0 {
		return summary, err
	}
	if summary, err = Restore(ctx, file, dirs, progress); err != nil {
		_ = os.Remove(file) // so that the same command can be given again
	}
	return summary, err
}
