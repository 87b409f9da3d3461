package cluster_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

func only(t *testing.T, dir, pattern string) string {
	t.Helper()
	matches, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(matches) != 1 {
		t.Fatalf("%s matches %q", pattern, matches)
	}
	return matches[0]
}

const snapshotPattern = "raft/snapshots/*/*/*/*/*/*.gbsnap"

// latestSnapshot returns a name that sorts by the snapshot's index, or "".
func latestSnapshot(dir string) (name string) {
	paths, _ := filepath.Glob(filepath.Join(dir, snapshotPattern))
	for _, path := range paths {
		name = max(name, filepath.Base(path))
	}
	return name
}

func TestAMovedClusterSendsItsSnapshotToAMemberThatIsBehind(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	c := nodes.Dial()
	nodes.Eventually("member 3 has started", func() bool { return nodes.Status(3).Applied > 0 })
	nodes.Stop(3)
	c.Do("timer 1h add 1")
	for range 10 { // a snapshot of several chunks
		c.Do("add 1; note " + strings.Repeat("x", 500_000))
	}
	testnodes.Equal(t, c.Close(), nil)
	nodes.Stop(1, 2) // after a restart, no log before the snapshot can be sent

	// As in a container: another path, hostname and address.
	nodes.Addresses = testcluster.FreeAddresses(3)
	for i := range nodes.Configs {
		dir := nodes.Configs[i].Dir
		hostname, _ := os.Hostname()
		testnodes.Equal(t, os.Rename(filepath.Join(dir, "raft/snapshots", hostname), filepath.Join(dir, "raft/snapshots/old-host")), nil)
		testnodes.Equal(t, os.WriteFile(filepath.Join(dir, "raft/snapshots/dragonboat.ds"), []byte("old-host"), 0o600), nil)
		nodes.Configs[i].Dir = dir + "-moved"
		testnodes.Equal(t, os.Rename(dir, dir+"-moved"), nil)
	}
	nodes.Start(1, 2, 3)
	c = nodes.Dial()
	testnodes.Equal(t, c.Do("add 1"), "11")
	nodes.Eventually("member 3 has caught up", func() bool { return c.Ask("total", client.StaleAt(nodes.Addresses[2])) == "11" })
	if info, err := os.Stat(only(t, nodes.Configs[2].Dir, snapshotPattern)); err != nil || info.Size() < 5_000_000 {
		t.Fatalf("member 3 did not get the snapshot: %v", err)
	}
}

func TestAFailedSnapshotRaisesAnAlarmAndKeepsTheLog(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"fail", "panic"} {
		nodes := testnodes.Run(t, 1, cluster.Config{SnapshotAfter: 4 << 10})
		c := nodes.Dial()
		c.Do("snapshots " + fault)
		calls := 0
		nodes.Eventually("the alarm is raised", func() bool {
			calls++
			c.Do("add 1")
			return strings.Contains(strings.Join(nodes.Status(1).Alarms, ""), "OnTakeSnapshot")
		})
		nodes.Stop(1)
		nodes.Start(1)
		testnodes.Equal(t, c.Do("add 0"), strconv.Itoa(calls))
		nodes.Eventually("the alarm is raised again", func() bool { return len(nodes.Status(1).Alarms) > 0 })
		c.Do("snapshots work")
		nodes.Eventually("the alarm is cleared", func() bool { return len(nodes.Status(1).Alarms) == 0 })
	}
}

type slowFreezer struct {
	testservice.Script

	writing chan<- struct{}
	proceed <-chan struct{}
}

func (s *slowFreezer) Freeze() func(*snapshot.Writer) error {
	frozen := s.Script
	return func(w *snapshot.Writer) error {
		select {
		case s.writing <- struct{}{}:
			<-s.proceed
		case <-s.proceed:
		}
		return frozen.OnTakeSnapshot(w)
	}
}

func TestMessagesFlowWhileAFrozenSnapshotIsWritten(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 1, cluster.Config{SnapshotAfter: 4 << 10})
	writing, proceed := make(chan struct{}), make(chan struct{})
	nodes.NewService = func() service.ClusteredService { return &slowFreezer{writing: writing, proceed: proceed} }
	nodes.Start(1)
	c := nodes.Dial()
	c.Do("add 1; echo " + strings.Repeat("x", 5000))
	<-writing
	testnodes.Equal(t, c.Do("add 1")+c.Ask("total"), "22")
	time.AfterFunc(100*time.Millisecond, func() { close(proceed) })
	nodes.Stop(1) // it waits for that snapshot, and then takes its own
	testnodes.Equal(t, strings.Contains(nodes.Log(), "a snapshot failed"), false)
	nodes.Start(1)
	testnodes.Equal(t, c.Do("add 1"), "3")
}

func TestTheLogIsRemovedBehindSnapshotsEvenWithAMemberDown(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{SnapshotAfter: 1 << 20})
	c := nodes.Dial()
	nodes.Eventually("member 3 has started", func() bool { return nodes.Status(3).Applied > 0 })
	nodes.Stop(3)
	const traffic = 200
	padded := "add 1 " + strings.Repeat("x", 1<<20-6)
	// Freed files are kept for reuse, so the disk holds the most that the log ever
	// did. Waiting for snapshots keeps that from depending on the machine's speed.
	for range traffic / 5 {
		before := latestSnapshot(nodes.Configs[0].Dir)
		for range 5 {
			c.Do(padded)
		}
		nodes.Eventually("member 1 takes a snapshot", func() bool { return latestSnapshot(nodes.Configs[0].Dir) > before })
	}
	nodes.Eventually("member 1 holds much less than the traffic", func() bool {
		return testcluster.DiskUsage(nodes.Configs[0].Dir) < traffic/2<<20
	})
	nodes.Start(3)
	nodes.Eventually("member 3 has caught up", func() bool {
		return c.Ask("total", client.StaleAt(nodes.Addresses[2])) == strconv.Itoa(traffic)
	})
}
