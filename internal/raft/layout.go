package raft

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/durable"
)

// layout is where a host keeps its files.
//
// Dragonboat puts the hostname in its paths and in a stamp file, and stores
// absolute paths of snapshots. Containers change their hostname and operators
// move directories, and then it would refuse to start, or start empty. So the
// log lives outside its tree, and the tree is renamed to fit before each start.
type layout struct {
	logDir    string
	engineDir string
	// deploymentDir is where in engineDir dragonboat keeps snapshots.
	deploymentDir string
}

func prepareLayout(dir string, deployment uint64) (layout, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return layout{}, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return layout{}, err
	}
	l := layout{logDir: filepath.Join(dir, "log"), engineDir: filepath.Join(dir, "snapshots")}
	l.deploymentDir = filepath.Join(l.engineDir, hostname, fmt.Sprintf("%020d", deployment))
	if err := errors.Join(durable.MakeDir(l.logDir), durable.MakeDir(l.engineDir)); err != nil {
		return layout{}, err
	}
	// The member's identity file guards all that these do, and dragonboat makes them anew.
	for _, stamp := range []string{"dragonboat.ds", "NODEHOST.ID"} {
		if err := os.Remove(filepath.Join(l.engineDir, stamp)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return layout{}, err
		}
	}
	return l, l.adoptHostname(hostname)
}

func (l layout) adoptHostname(hostname string) error {
	entries, err := os.ReadDir(l.engineDir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		old := filepath.Join(l.engineDir, entry.Name())
		if _, err := os.Stat(filepath.Join(old, filepath.Base(l.deploymentDir))); err == nil && entry.Name() != hostname {
			return durable.Rename(old, filepath.Join(l.engineDir, hostname))
		}
	}
	return nil
}

// snapshotDir holds a replica's snapshots.
func (l layout) snapshotDir(groupID, replicaID uint64) string {
	const partitions = 512 // dragonboat spreads groups over this many folders
	return filepath.Join(l.deploymentDir,
		fmt.Sprintf("snapshot-part-%d", groupID%partitions), fmt.Sprintf("snapshot-%d-%d", groupID, replicaID))
}

func (l layout) snapshotFile(groupID, replicaID, index uint64) string {
	name := fmt.Sprintf("snapshot-%016X", index)
	return filepath.Join(l.snapshotDir(groupID, replicaID), name, name+".gbsnap")
}
