package membership

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/lockstep/lockstep/internal/durable"
)

const (
	identityFormat = 1

	identityName = "identity.json"
	lockName     = "LOCK"
	raftName     = "raft"
)

// Ignored reports whether a directory that holds this name still counts as empty.
func Ignored(name string) bool {
	return slices.Contains([]string{lockName, identityName + durable.TempSuffix, "lost+found", ".DS_Store"}, name)
}

// Identity is the content of a data directory's identity file.
type Identity struct {
	Format      int    `json:"format"`
	Member      uint64 `json:"member"`
	Incarnation string `json:"incarnation"`
	// ClusterID and Founding are set together, once.
	ClusterID string    `json:"clusterId,omitempty"`
	Founding  *Founding `json:"founding,omitempty"`
	// Groups maps the name of each group that has state here to its Raft id.
	Groups map[string]uint64 `json:"groups,omitempty"`
}

// Directory is a member's data directory, locked against other processes.
// It is not safe for concurrent use.
type Directory struct {
	path     string
	lock     *flock.Flock
	identity Identity
}

// Open locks a member's directory. A missing or empty one gets a new incarnation.
func Open(path string, member uint64) (*Directory, error) {
	d := &Directory{path: path, lock: flock.New(filepath.Join(path, lockName))}
	if err := durable.MakeDir(path); err != nil {
		return nil, fmt.Errorf("cannot make the data directory: %w: choose another", err)
	}
	if err := d.checkOurs(); err != nil {
		return nil, err
	}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the data directory: %w: choose one that this user can write to", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data directory %s is in use by another node: stop that, or choose another directory", path)
	}
	if err := d.load(member); err != nil {
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

// checkOurs comes before the lock, to leave someone else's directory untouched.
func (d *Directory) checkOurs() error {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return fmt.Errorf("cannot read the data directory: %w: choose another", err)
	}
	var names []string
	for _, entry := range entries {
		if !Ignored(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	switch {
	case len(names) == 0 || slices.Contains(names, identityName):
		return nil
	case slices.Contains(names, raftName):
		return fmt.Errorf("%s is missing: %s", d.identityPath(), RestoreAdvice)
	default:
		return fmt.Errorf("%s holds %q and is not a Lockstep data directory: choose an empty one", d.path, names[0])
	}
}

// RestoreAdvice is the remedy for a data directory with missing or damaged files.
const RestoreAdvice = "put the member's own files back unchanged, or leave it stopped while the others carry on"

func (d *Directory) load(member uint64) error {
	content, err := os.ReadFile(d.identityPath())
	if errors.Is(err, fs.ErrNotExist) {
		return d.save(Identity{Format: identityFormat, Member: member, Incarnation: rand.Text()})
	}
	if err != nil {
		return err
	}
	err = json.Unmarshal(content, &d.identity)
	switch {
	case d.identity.Format > identityFormat:
		return fmt.Errorf("%s has format version %d and this binary reads version %d: use a newer binary", d.path, d.identity.Format, identityFormat)
	case err != nil || !d.identity.consistent():
		return fmt.Errorf("%s is damaged: %s", d.identityPath(), RestoreAdvice)
	case d.identity.Member != member:
		return fmt.Errorf("the data directory %s belongs to member %d, not %d: fix the id or the directory", d.path, d.identity.Member, member)
	}
	return nil
}

func (i Identity) consistent() bool {
	if i.Format != identityFormat || i.Incarnation == "" {
		return false
	}
	if i.Founding == nil {
		return i.ClusterID == "" && len(i.Groups) == 0
	}
	founder, _ := i.Founding.ByMember(i.Member)
	return i.ClusterID == i.Founding.ClusterID() && founder.Incarnation == i.Incarnation
}

func (d *Directory) save(identity Identity) error {
	content, err := json.MarshalIndent(identity, "", "  ")
	if err == nil {
		err = durable.WriteFile(d.identityPath(), append(content, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot write to the data directory: %w", err)
	}
	d.identity = identity
	return nil
}

func (d *Directory) identityPath() string { return filepath.Join(d.path, identityName) }

// Identity returns what is on disk. It is read-only.
func (d *Directory) Identity() Identity { return d.identity }

// RaftDir is where logs and snapshots go.
func (d *Directory) RaftDir() string { return filepath.Join(d.path, raftName) }

// Join binds the directory to a cluster, for good.
func (d *Directory) Join(founding *Founding) error {
	identity := d.identity
	identity.ClusterID, identity.Founding = founding.ClusterID(), founding
	return d.save(identity)
}

// AddGroup notes that a group has state here, which later starts must find.
func (d *Directory) AddGroup(name string, id uint64) error {
	identity := d.identity
	identity.Groups = map[string]uint64{name: id}
	maps.Copy(identity.Groups, d.identity.Groups)
	return d.save(identity)
}

// Close releases the lock.
func (d *Directory) Close() error { return d.lock.Close() }
