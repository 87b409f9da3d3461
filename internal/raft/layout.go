package raft

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/durable"
)

// layout is where a host keeps its files.
//
// Dragonboat puts the hostname in its paths and in a stamp file, and stores
// absolute paths of snapshots. Containers change their hostname and operators
// move directories, and then it would refuse to start, or start empty. So the
// log lives outside its tree, and the tree is renamed to fit before each start.
type layout struct {
	dir       string
	logDir    string
	engineDir string
	// deploymentDir is where in engineDir dragonboat keeps snapshots.
	deploymentDir string
}

// findLayout returns the layout as the last run left it, under whichever hostname.
func findLayout(dir string, deployment uint64) (layout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return layout{}, err
	}
	l := layout{dir: dir, logDir: filepath.Join(dir, "log"), engineDir: filepath.Join(dir, "snapshots")}
	hosts, err := os.ReadDir(l.engineDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return layout{}, err
	}
	for _, host := range hosts {
		if _, err := os.Stat(l.deploymentAt(host.Name(), deployment)); err == nil {
			l.deploymentDir = l.deploymentAt(host.Name(), deployment)
		}
	}
	return l, nil
}

func (l layout) deploymentAt(hostname string, deployment uint64) string {
	return filepath.Join(l.engineDir, hostname, fmt.Sprintf("%020d", deployment))
}

func prepareLayout(dir string, deployment uint64) (layout, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return layout{}, err
	}
	l, err := findLayout(dir, deployment)
	if err != nil {
		return layout{}, err
	}
	if err := errors.Join(durable.MakeDir(l.logDir), durable.MakeDir(l.engineDir)); err != nil {
		return layout{}, err
	}
	// The member's identity file guards all that these do, and dragonboat makes them anew.
	for _, stamp := range []string{"dragonboat.ds", "NODEHOST.ID"} {
		if err := os.Remove(filepath.Join(l.engineDir, stamp)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return layout{}, err
		}
	}
	old := l.deploymentDir
	if l.deploymentDir = l.deploymentAt(hostname, deployment); old == "" || old == l.deploymentDir {
		return l, nil
	}
	return l, durable.Rename(filepath.Dir(old), filepath.Dir(l.deploymentDir))
}

// GroupDir, in a host's directory, holds a group's small files. It goes when its replica does.
func GroupDir(dir string, groupID uint64) string {
	return filepath.Join(dir, "groups", strconv.FormatUint(groupID, 10))
}

func keptDir(dir string, groupID uint64) string { return filepath.Join(GroupDir(dir, groupID), "kept") }

// snapshotDir holds a replica's snapshots.
func (l layout) snapshotDir(groupID, replicaID uint64) string {
	const partitions = 512 // dragonboat spreads groups over this many folders
	return filepath.Join(l.deploymentDir,
		fmt.Sprintf("snapshot-part-%d", groupID%partitions), fmt.Sprintf(snapshotDirName, groupID, replicaID))
}

const snapshotDirName = "snapshot-%d-%d"

// ownerOf returns the replica in whose snapshotDir path lies, or zeros.
func ownerOf(path string) (groupID, replicaID uint64) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := fmt.Sscanf(filepath.Base(path), snapshotDirName, &groupID, &replicaID); err == nil && strings.HasPrefix(filepath.Base(filepath.Dir(path)), "snapshot-part-") {
			return groupID, replicaID
		}
	}
	return 0, 0
}

func (l layout) snapshotFile(groupID, replicaID, index uint64) string {
	name := fmt.Sprintf("snapshot-%016X", index)
	return filepath.Join(l.snapshotDir(groupID, replicaID), name, name+".gbsnap")
}
