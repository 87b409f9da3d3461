package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

func expectRefusal(t *testing.T, node *cluster.Node, err error, want string) {
	t.Helper()
	if err == nil {
		_ = node.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("want one line with %q, got %v", want, err)
	}
}

func TestABadConfigurationIsRefusedByName(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*cluster.Config){
		"the id 5 is not in the member list": func(c *cluster.Config) { c.ID = 5 },
		"no data directory":                  func(c *cluster.Config) { c.Dir = "" },
		"member list is empty":               func(c *cluster.Config) { c.Members = nil },
		"the id 0":                           func(c *cluster.Config) { c.Members[0] = "127.0.0.1:2" },
		"the same address":                   func(c *cluster.Config) { c.Members[2] = " 127.0.0.1:01" },
		"names no host":                      func(c *cluster.Config) { c.Members[1] = "0.0.0.0:1" },
		"write HOST:PORT":                    func(c *cluster.Config) { c.Members[1] = "http://localhost:1" },
		"--insecure":                         func(c *cluster.Config) { c.Listen = ":1" },
		"election timeout":                   func(c *cluster.Config) { c.ElectionTimeout = time.Millisecond },
		"message size limit":                 func(c *cluster.Config) { c.Limits.MaxMessageSize = -1 },
	} {
		config := cluster.Config{ID: 1, Dir: t.TempDir(), Members: map[uint64]string{1: "127.0.0.1:1"}}
		spoil(&config)
		node, err := cluster.Start(t.Context(), config, testservice.New)
		expectRefusal(t, node, err, want)
	}
}

func TestABusyPortAndADirectoryThatIsNotThisMembersAreRefused(t *testing.T) {
	t.Parallel()
	running, nodes := testnodes.Run(t, 1, cluster.Config{}), testnodes.New(t, 2, cluster.Config{})
	try := func(id int, dir, want string) {
		t.Helper()
		nodes.Configs[id-1].Dir = dir
		node, err := nodes.TryStart(id)
		expectRefusal(t, node, err, want)
	}
	foreign := t.TempDir()
	testnodes.Equal(t, os.WriteFile(filepath.Join(foreign, "thesis.txt"), nil, 0o600), nil)
	try(1, foreign, "not a Lockstep data directory")
	only(t, foreign, "*")
	try(1, filepath.Join(foreign, "thesis.txt"), "not a directory")

	used := running.Configs[0].Dir
	try(1, used, "in use by another node")
	running.Leader()
	running.Stop(1)
	try(2, used, "belongs to member 1")

	listener, err := net.Listen("tcp", nodes.Addresses[0])
	testnodes.Equal(t, err, nil)
	defer func() { _ = listener.Close() }()
	try(1, t.TempDir(), "is in use")
}

// stoppedMember returns a cluster of one with a snapshot, and a total of 7.
func stoppedMember(t *testing.T) (nodes *testnodes.Cluster, dir string) {
	t.Helper()
	nodes = testnodes.Run(t, 1, cluster.Config{})
	c := nodes.Dial()
	c.Do("add 7")
	testnodes.Equal(t, c.Close(), nil)
	nodes.Stop(1)
	return nodes, nodes.Configs[0].Dir
}

func TestADamagedSnapshotIsRefusedByNameAndNothingIsLost(t *testing.T) {
	t.Parallel()
	nodes, dir := stoppedMember(t)
	path := only(t, dir, snapshotPattern)
	whole, err := os.ReadFile(path)
	testnodes.Equal(t, err, nil)
	damages := [][]byte{nil, whole[:1030], whole[:len(whole)-1], append(whole[:len(whole):len(whole)], 0)}
	for _, i := range []int{0, 1, 7, 8, 12, 20, 30, 40, 600, 1024, 1100, len(whole) - 18, len(whole) - 12, len(whole) - 1} {
		flipped := []byte(string(whole))
		flipped[i] ^= 4
		damages = append(damages, flipped)
	}
	for _, damaged := range damages {
		testnodes.Equal(t, os.WriteFile(path, damaged, 0o600), nil)
		node, err := nodes.TryStart(1)
		expectRefusal(t, node, err, path+": snapshot is damaged")
	}
	testnodes.Equal(t, os.WriteFile(path, whole, 0o600), nil)
	nodes.Start(1)
	testnodes.Equal(t, nodes.Dial().Ask("total"), "7")
}

func TestAMemberNeverStartsWithPartOfItsDirectoryMissing(t *testing.T) {
	t.Parallel()
	nodes, whole := stoppedMember(t)
	for pattern, want := range map[string]string{
		"identity.json":   "identity.json is missing",
		"raft":            "the log is missing",
		"raft/log":        "the log is missing",
		"raft/log/*1.wal": "0000000001.wal, at byte 0: the file is missing",
		"raft/log/*2.wal": "0000000002.wal, at byte 0: the file is missing",
		"raft/snapshots":  ".gbsnap: no such file",
	} {
		dir := t.TempDir()
		testnodes.Equal(t, os.CopyFS(dir, os.DirFS(whole)), nil)
		testnodes.Equal(t, os.RemoveAll(only(t, dir, pattern)), nil)
		nodes.Configs[0].Dir = dir
		for range 2 { // the first refusal must not make the second start look sound
			node, err := nodes.TryStart(1)
			expectRefusal(t, node, err, want)
		}
	}
}

type unloadable struct{ testservice.Script }

func (*unloadable) OnLoadSnapshot(*snapshot.Reader) error { return errors.New("unknown layout") }

type newer struct{ testservice.Script }

func (*newer) Versions() (lowest, highest uint32) { return 2, 3 }

func TestAServiceThatCannotLoadTheSnapshotStopsTheNodeAndNothingIsLost(t *testing.T) {
	t.Parallel()
	nodes, _ := stoppedMember(t)
	for want, s := range map[string]service.ClusteredService{
		"OnLoadSnapshot: unknown layout":                    &unloadable{},
		"service version 1 and this binary supports 2 to 3": &newer{},
	} {
		nodes.NewService = func() service.ClusteredService { return s }
		node, err := nodes.TryStart(1)
		expectRefusal(t, node, err, want)
	}
	nodes.NewService = testservice.New
	nodes.Start(1)
	testnodes.Equal(t, nodes.Dial().Ask("total"), "7")
}

func TestFoundingWaitsForEveryMember(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	nodes.Start(1, 2)
	nodes.Eventually("it says what it waits for", func() bool { return strings.Contains(nodes.Log(), "member 3 cannot be reached") })
	testnodes.Equal(t, nodes.Status(1).ClusterID, "")
	nodes.Stop(1)
	nodes.Start(3, 1)
	testnodes.Equal(t, nodes.Dial().ClusterID(), nodes.Status(nodes.Leader()).ClusterID)
}

func TestImportingLockstepLeavesTheStandardLoggerAlone(t *testing.T) {
	testnodes.Equal(t, fmt.Sprintf("%d %T", log.Flags(), log.Writer()), fmt.Sprintf("%d %T", log.LstdFlags, os.Stderr))
}

func TestDamageInTheLogIsRefusedWithFileAndOffset(t *testing.T) {
	t.Parallel()
	nodes, dir := stoppedMember(t)
	path := only(t, dir, "raft/log/*1.wal")
	content, err := os.ReadFile(path)
	testnodes.Equal(t, err, nil)
	content[2*4096+20] ^= 1
	testnodes.Equal(t, os.WriteFile(path, content, 0o600), nil)
	node, err := nodes.TryStart(1)
	expectRefusal(t, node, err, path+", at byte 8200")
}

func TestAFailingDiskStopsTheNodeAndAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 1, cluster.Config{})
	node, err := nodes.TryStart(1)
	testnodes.Equal(t, err, nil)
	c := nodes.Dial()
	dir := filepath.Join(nodes.Configs[0].Dir, "raft/log")
	testnodes.Equal(t, os.Rename(dir, dir+".gone"), nil) // so no further segment can be made
	ctx, cancel := context.WithCancel(nodes.Ctx)
	go func() {
		<-node.Done()
		cancel()
	}()
	answered := 0
	for ; ; answered++ {
		if _, err := c.Call(ctx, []byte("add 1 "+strings.Repeat("x", 100_000))); err != nil {
			break
		}
	}
	expectRefusal(t, node, node.Close(), "raft/log")

	restarted := t.TempDir() // the stopped engine keeps its lock until the process ends
	testnodes.Equal(t, errors.Join(os.Rename(dir+".gone", dir), os.CopyFS(restarted, os.DirFS(nodes.Configs[0].Dir))), nil)
	nodes.Configs[0].Dir = restarted
	nodes.Start(1)
	if total := c.Do("add 0"); total != fmt.Sprint(answered+1) && total != fmt.Sprint(answered) {
		t.Fatalf("%d calls were answered, and the total is %s", answered, total)
	}
}
