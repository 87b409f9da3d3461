package cluster_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func flipAt(offset int) func(path string) error {
	return func(path string) error {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		content[offset] ^= 1
		return os.WriteFile(path, content, 0o600)
	}
}

// damages are done to the one file that matches, in a stopped member's directory.
var damages = map[string]struct {
	pattern string
	spoil   func(path string) error
}{
	"a byte of the log":      {"raft/log/*1.wal", flipAt(2*4096 + 20)},
	"a file of the log":      {"raft/log/*1.wal", os.Remove},
	"a byte of the snapshot": {snapshotPattern, flipAt(1100)},
	"the snapshot":           {snapshotPattern, os.Remove},
}

// withStoppedMember returns a cluster of three with a total of 3, whose member 3 has stopped with a snapshot.
func withStoppedMember(t *testing.T) (*testnodes.Cluster, *tally) {
	t.Helper()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	a := newTally(t, nodes)
	a.add(2, 0)
	a.awaitRecovery()
	nodes.Stop(3)
	return nodes, a
}

func TestADamagedMemberSaysSoSetsItsFilesAsideAndHeals(t *testing.T) {
	t.Parallel()
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes, a := withStoppedMember(t)
			dir := nodes.Configs[2].Dir
			path := only(t, dir, damage.pattern)
			testnodes.Equal(t, damage.spoil(path), nil)
			before := dataFiles(t, dir)
			a.add(1, 0)
			nodes.Start(3)
			if log := nodes.Log(); !strings.Contains(log, "are set aside") || !strings.Contains(log, path) {
				t.Fatalf("it does not name %s", path)
			}
			testnodes.Equal(t, maps.Equal(dataFiles(t, only(t, dir, "damaged-*")), before), true)
			nodes.AwaitVoters(3)
			testnodes.Equal(t, nodes.Listed(3).Replica, 4)
			a.awaitRecovery()
			nodes.Stop(1) // so that its vote is needed
			a.add(1, 0)
		})
	}
}

func TestADamagedMemberThatTheOthersNeedRefusesAndChangesNothing(t *testing.T) {
	t.Parallel()
	nodes, a := withStoppedMember(t)
	nodes.Stop(2)
	dir, damage := nodes.Configs[2].Dir, damages["a byte of the snapshot"]
	testnodes.Equal(t, damage.spoil(only(t, dir, damage.pattern)), nil)
	before := dataFiles(t, dir)
	node, err := nodes.TryStart(3)
	expectRefusal(t, node, err, "start a majority of the other members")
	testnodes.Equal(t, maps.Equal(dataFiles(t, dir), before), true)

	nodes.Start(2, 3) // as it advised
	nodes.AwaitVoters(3)
	a.awaitRecovery()
}

func TestADamagedMemberDoesNotWaitForAGroupThatWasDroppedMeanwhile(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	c := nodes.Dial()
	c.Create("brief")
	nodes.Eventually("member 3 has the group", func() bool { return nodes.Status(3).Groups["brief"] != nil })
	nodes.Stop(3)
	testnodes.Equal(t, c.Admin().DropGroup(t.Context(), "brief"), nil)
	nodes.Eventually("the group is gone", func() bool { return len(nodes.Status(1).Groups)+len(nodes.Status(2).Groups) == 0 })
	damage := damages["a byte of the log"]
	testnodes.Equal(t, damage.spoil(only(t, nodes.Configs[2].Dir, damage.pattern)), nil)
	nodes.Start(3)
	nodes.AwaitVoters(3)
	testnodes.Equal(t, nodes.Listed(3).Replica, 4)
}

// dataFiles returns the identity, the log and the snapshots under dir, by their paths within it.
func dataFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testnodes.Equal(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); err == nil && (ext == ".wal" || ext == ".gbsnap" || filepath.Base(path) == "identity.json") {
			var content []byte
			content, err = os.ReadFile(filepath.Join(dir, path))
			files[path] = string(content)
		}
		return err
	}), nil)
	return files
}
