package membership

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/durable"
)

const (
	identityFormat = 1

	identityName = "identity.json"
	lockName     = "LOCK"
	raftName     = "raft"
	asidePrefix  = "damaged-"
)

// Ignored reports whether a directory that holds this name still counts as empty.
func Ignored(name string) bool {
	return slices.Contains([]string{lockName, identityName + durable.TempSuffix, "lost+found", ".DS_Store"}, name) ||
		strings.HasPrefix(name, asidePrefix)
}

// Identity is the content of a data directory's identity file.
type Identity struct {
	Format      int    `json:"format"`
	Member      uint64 `json:"member"`
	Incarnation string `json:"incarnation"`
	// Restored is the checksum of the backup from which the directory began, if any.
	Restored string `json:"restored,omitempty"`
	// RestoredGroups are that backup's, until the founding makes a catalog of them.
	RestoredGroups []catalog.Outline `json:"restoredGroups,omitempty"`
	// ClusterID, Replica and the founding are set together, once. The roster is the latest heard of.
	ClusterID string `json:"clusterId,omitempty"`
	Replica   uint64 `json:"replica,omitempty"`
	Cluster
	// Logged means that the directory has a log, which later starts must find.
	Logged bool `json:"logged,omitempty"`
	// Catalog is the latest heard of. A replica starts, or is erased, only once it says so here.
	Catalog *catalog.Catalog `json:"catalog,omitempty"`
	Skips   []Skip           `json:"skips,omitempty"`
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
	names, err := contents(d.path)
	if err != nil {
		return fmt.Errorf("cannot read the data directory: %w: choose another", err)
	}
	if err := checkNotHalfPlaced(d.path, names); err != nil {
		return err
	}
	switch {
	case len(names) == 0 || slices.Contains(names, identityName) || slices.Equal(names, []string{backupName}):
		return nil
	case slices.Contains(names, raftName):
		return fmt.Errorf("%s is missing: %s", d.identityPath(), restoreAdvice)
	default:
		return fmt.Errorf("%s holds %q and is not a Lockstep data directory: name the one that this member has, or an empty one if it has none", d.path, names[0])
	}
}

func contents(path string) (names []string, err error) {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if !Ignored(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// restoreAdvice is the remedy for a data directory with missing or damaged files.
const restoreAdvice = "put the member's own files back unchanged, or, while a majority of the others is up, start it on an empty directory"

func (d *Directory) load(member uint64) error {
	err := d.read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return d.renew(member)
	case err != nil:
		return err
	case d.identity.Member != member:
		return fmt.Errorf("the data directory %s belongs to member %d, not %d: fix the id or the directory", d.path, d.identity.Member, member)
	default:
		return d.removeLoadedBackup()
	}
}

func (d *Directory) renew(member uint64) error {
	return d.save(Identity{Format: identityFormat, Member: member, Incarnation: rand.Text()})
}

func (d *Directory) read() error {
	content, err := os.ReadFile(d.identityPath())
	if err != nil {
		return err
	}
	err = json.Unmarshal(content, &d.identity)
	switch {
	case d.identity.Format > identityFormat:
		return fmt.Errorf("%s has format version %d and this binary reads version %d: use a newer binary", d.path, d.identity.Format, identityFormat)
	case err != nil || !d.identity.consistent():
		return fmt.Errorf("%s is damaged: %s", d.identityPath(), restoreAdvice)
	}
	return nil
}

// Inspect opens the directory of a stopped member of a cluster, and changes nothing
// in it. No node can start on it until Close.
func Inspect(path string) (*Directory, error) {
	d := &Directory{path: path, lock: flock.New(filepath.Join(path, lockName), flock.SetFlag(os.O_RDONLY))}
	if err := d.read(); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a member's data directory: name one that holds %s", path, identityName)
	} else if err != nil {
		return nil, err
	}
	if d.identity.Founding == nil {
		return nil, fmt.Errorf("the member in %s never joined a cluster, so it has no log", path)
	}
	// A copy may have no lock file, and then no node either.
	if locked, err := d.lock.TryRLock(); err == nil && !locked {
		return nil, fmt.Errorf("a node is running on %s: stop it, or take a backup and use that", path)
	}
	return d, nil
}

func (i Identity) consistent() bool {
	if i.Format != identityFormat || i.Incarnation == "" {
		return false
	}
	if i.Founding == nil {
		return i.ClusterID == "" && i.Roster == nil && !i.Logged && i.Catalog == nil
	}
	if i.Roster == nil || i.Replica == 0 || i.ClusterID != i.Founding.ClusterID() {
		return false
	}
	listed, ok := i.Roster.ByReplica(i.Replica) // it may have been removed
	return !ok || listed.ID == i.Member && listed.Incarnation == i.Incarnation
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

// Join binds the directory to a cluster whose roster lists it, for good. A restored
// one gets its first catalog in the same write, so no crash leaves its groups unlisted.
func (d *Directory) Join(cluster Cluster) error {
	identity := d.identity
	listed, _ := cluster.Roster.ByID(identity.Member)
	identity.ClusterID, identity.Replica, identity.Cluster = cluster.Founding.ClusterID(), listed.Replica, cluster
	if len(identity.RestoredGroups) > 0 {
		identity.Catalog, identity.RestoredGroups = catalog.Restore(identity.RestoredGroups, cluster.Founding.sites()), nil
	}
	return d.save(identity)
}

// SetRoster stores a newer roster.
func (d *Directory) SetRoster(roster *Roster) error {
	identity := d.identity
	identity.Roster = roster
	return d.save(identity)
}

// SetAside moves the member's files into a folder, which it returns, and gives the
// directory a new incarnation. After a crash half-way the files count as missing.
func (d *Directory) SetAside() (string, error) {
	aside := filepath.Join(d.path, asidePrefix+time.Now().UTC().Format("20060102-150405.000"))
	identity, err := os.ReadFile(d.identityPath())
	if err != nil {
		return "", err
	}
	if err := cmp.Or(durable.MakeDir(aside), durable.WriteFile(filepath.Join(aside, identityName), identity)); err != nil {
		return "", err
	}
	if err := durable.Rename(d.RaftDir(), filepath.Join(aside, raftName)); err != nil {
		return "", err
	}
	if err := durable.SyncDir(d.path); err != nil {
		return "", err
	}
	return aside, d.renew(d.identity.Member)
}

// SetLogged notes that there is a log.
func (d *Directory) SetLogged() error {
	identity := d.identity
	identity.Logged = true
	return d.save(identity)
}

// SetCatalog stores a newer catalog.
func (d *Directory) SetCatalog(next *catalog.Catalog) error {
	identity := d.identity
	identity.Catalog = next
	return d.save(identity)
}

// Close releases the lock.
func (d *Directory) Close() error { return d.lock.Close() }
