package formattest

import (
	"archive/zip"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/inject"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
)

var storeTo = flag.String("store", "", "keep what this release stores in this new zip file")

var groups = []string{client.DefaultGroup, "second"}

// The members' clock starts at a fixed date, so that stored keys and timers never age.
var (
	started = time.Now()
	elapsed atomic.Int64
)

func init() {
	inject.Clock = func() time.Time {
		return time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Since(started) + time.Duration(elapsed.Load()))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	testnodes.Equal(t, err, nil)
}

// members returns a cluster on these directories, with none running.
func members(t *testing.T, dirs ...string) *testnodes.Cluster {
	c := testnodes.New(t, len(dirs), cluster.Config{Limits: cluster.Limits{KeyRetention: 30 * 24 * time.Hour}})
	c.NewService, c.Options = newDiary, []cluster.Option{cluster.WithGroupKind("diary", func(string) service.ClusteredService { return newDiary() })}
	for i, dir := range dirs {
		c.Configs[i].Dir = dir
	}
	return c
}

func order[In, Out any](t *testing.T, c *testnodes.Cluster, method rpc.Method[In, Out], group string) {
	t.Helper()
	_, err := c.Admin(manage.With(method, manage.GroupQuery, group), *new(In))
	must(t, err)
}

func quietly(string, int64) {}

func backUp(t *testing.T, c *testnodes.Cluster, path string) {
	tool, err := operator.New(operator.Config{Addresses: c.Addresses, Patience: time.Minute, Waiting: func(string) {}})
	must(t, err)
	defer tool.Close()
	_, err = tool.Backup(c.Ctx, path, quietly)
	must(t, err)
}

// store fills dir with one of each thing that a release writes.
func store(t *testing.T, dir string) {
	elapsed.Store(0)
	live := members(t, plainDir(t))
	live.Configs[0].Archive = filepath.Join(dir, "archive")
	live.Start(1)
	root := live.Dial(client.WithSessionTimeout(24 * time.Hour))
	must(t, root.Admin().CreateGroup(live.Ctx, "second", "diary", client.Placement{}))
	visit(t, live, root)
	for _, name := range groups {
		session := root.In(name)
		session.Follow("lines") // and never read
		must(t, os.WriteFile(filepath.Join(dir, "reply-"+name), []byte(session.Do("one", client.WithIdempotencyKey("key"))), 0o600))
		session.Do("in 24h")
		session.Do("in 240h")
		_, err := session.Call(live.Ctx, []byte("panic"))
		testnodes.Equal(t, service.CodeOf(err), service.CodePanic)
		for _, line := range []string{"two", "three"} { // the second snapshot removes log
			order(t, live, admin.Snapshot, name)
			session.Do(line)
		}
		order(t, live, admin.Resume, name) // its entry carries the hash of that line's outputs
	}
	backUp(t, live, filepath.Join(dir, "backup"))
	copyAsCrashed(t, live, root, filepath.Join(dir, "member"))

	must(t, os.CopyFS(filepath.Join(dir, "stopped-member"), os.DirFS(live.Configs[0].Dir)))

	restored := members(t, plainDir(t))
	_, err := backupfile.Restore(live.Ctx, filepath.Join(dir, "backup"), []string{restored.Configs[0].Dir}, quietly)
	must(t, err)
	restored.Start(1)
	copyAsCrashed(t, restored, restored.Dial(), filepath.Join(dir, "restored-member"))

	stored, err := replay.Open(filepath.Join(dir, "member"))
	must(t, err)
	_, state, err := stored.Groups[0].Latest.Base()
	must(t, err)
	content, err := io.ReadAll(state)
	must(t, errors.Join(err, state.Close(), stored.Close(), os.WriteFile(filepath.Join(dir, "snapshot"), content, 0o600)))
}

// plainDir has a short name, since a member's files record their own paths.
func plainDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "data")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

// visit has a second member join each group and leave again, which changes the roster, the catalog and Raft's membership.
func visit(t *testing.T, c *testnodes.Cluster, root testnodes.Client) {
	visitor := c.Add(false)
	c.Configs[visitor-1].Archive = ""
	node, err := c.TryStart(visitor)
	must(t, err)
	root.AwaitGroups("it has joined", func(g client.GroupInfo) bool { return len(g.Voters) == 2 })
	must(t, root.Admin().RemoveMember(c.Ctx, uint64(visitor)))
	c.Eventually("it has left", func() bool { return len(c.Status(1).Roster.Members) == 1 })
	_ = node.Close() // it says that it was removed
	c.Addresses, c.Configs = c.Addresses[:1], c.Configs[:1]
}

// copyAsCrashed leaves log after the last snapshot, which stopping would not. Suspended groups write nothing more.
func copyAsCrashed(t *testing.T, c *testnodes.Cluster, root testnodes.Client, to string) {
	for _, name := range groups {
		root.In(name)
		order(t, c, admin.Suspend, name)
	}
	c.Eventually("a copy opens", func() bool { // a file may be renamed meanwhile
		if errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(c.Configs[0].Dir))) != nil {
			return false
		}
		stored, err := replay.Open(to)
		return err == nil && stored.Close() == nil
	})
	for _, name := range groups {
		order(t, c, admin.Resume, name)
	}
	must(t, root.Close())
	c.Stop(1)
}

func TestWhatThisReleaseStoresOpensWhole(t *testing.T) {
	dir := t.TempDir()
	store(t, dir)
	if *storeTo != "" {
		file, err := os.OpenFile(*storeTo, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		must(t, err)
		archive := zip.NewWriter(file)
		must(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()))
	}
	opensWhole(t, dir)
}
