package grouptest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/service"
)

// binaryVariable makes the test binary a service's, with the kind "ahead" as its value says.
const binaryVariable = "GROUPTEST_BINARY"

func noHeadStart(string) service.ClusteredService { return testservice.New() }

func init() {
	if option, ok := map[string]cli.Option{
		"direct":  cli.WithGroupKind("Ahead", headStart),
		"wrapped": cli.WithNodeOptions(cluster.WithGroupKind("ahead", headStart)),
		"changed": cli.WithGroupKind("ahead", noHeadStart),
		"lacking": cli.WithNodeOptions(),
	}[os.Getenv(binaryVariable)]; ok {
		cli.Main(testservice.New, option)
	}
}

func expectReplay(t *testing.T, binary string, status int, args []string, patterns ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"replay"}, args...)...)
	cmd.Env = append(os.Environ(), binaryVariable+"="+binary)
	output, _ := cmd.CombinedOutput()
	for _, pattern := range patterns {
		if got := cmd.ProcessState.ExitCode(); got != status || !regexp.MustCompile("(?m)"+pattern).Match(output) {
			t.Fatalf("replay %v: want status %d and %q, got %d:\n%s", args, status, pattern, got, output)
		}
	}
	return string(output)
}

// Positions 1 to 3 of a new group are its start, its first leader and a session's opening.
func TestReplayChecksEveryGroupOrOneAndWritesAWholeCluster(t *testing.T) {
	t.Parallel()
	archive := t.TempDir()
	c := testnodes.New(t, 2, cluster.Config{Archive: archive, SnapshotAfter: 16 << 10})
	c.Options = []cluster.Option{cluster.WithGroupKind("ahead", headStart)}
	c.Start(1, 2)
	root := c.Dial()
	equal(t, root.Admin().CreateGroup(c.Ctx, "k", "ahead", client.Placement{Members: []uint64{1}}), nil)
	root.Create("far", 2).Do("add 7")
	for k := root.In("k"); c.Status(1).Groups["k"].SnapshotPosition < 50; {
		k.Do("add 1")
	}
	root.Do("add 3")
	backup, dir, written := backUp(t, c, 2), c.Configs[0].Dir, filepath.Join(t.TempDir(), "written")
	equal(t, root.Close(), nil)
	c.Stop(1, 2)

	expectReplay(t, "direct", 0, []string{dir}, `^default: \d+ callbacks`, `^k: .*from position [1-9]`, `^far: not replayed: member 1 has no replica`)
	expectReplay(t, "wrapped", 0, []string{backup, "--archive", archive}, `^k: .*from position 0 .*outputs match`, `^far: .*from position 0 `, `^default: .*outputs match`)
	expectReplay(t, "changed", 1, []string{dir, "--archive", archive}, `^k: FAILED: the outputs differ`, `^default: .*outputs match`, `1 of 3 groups failed: k;`)
	expectReplay(t, "lacking", 1, []string{backup}, `^k: FAILED: this binary has no kind "ahead"`)
	expectReplay(t, "direct", 1, []string{backup, "--archive", archive, "--skip", "K : 4"}, `left out the callback at position 4`, `1 of 3 groups failed: k;`)
	expectReplay(t, "direct", 2, []string{backup, "--until", "4"}, `name one with --group`)
	expectReplay(t, "direct", 2, []string{backup, "--skip", "k:4,5"}, `write k:5 or default:5`)
	expectReplay(t, "direct", 1, []string{backup, "--group", "x"}, `has no group "x"`)
	expectReplay(t, "direct", 1, []string{dir, "--group", "k", "--write", written}, `group far: member 1 has no replica`)
	expectReplay(t, "direct", 0, []string{backup, "--group", " K", "--archive", archive, "--until", "5", "--write", written}, `reply to session 1: "102"`, `other groups are in it too`)

	again := restored(t, written, 1)
	again.Options = c.Options
	again.Start(1)
	root = again.Dial()
	equal(t, fmt.Sprintln(root.Ask("total"), root.In("far").Ask("total"), root.In("k").Ask("total")), "3 7 102\n")
}

// The two binaries begin with different totals, which no reply here shows.
func TestStateThatNoOutputShowsIsFoundByReplayAndMendedByABackup(t *testing.T) {
	t.Parallel()
	c := testnodes.New(t, 2, cluster.Config{})
	sound := []cluster.Option{cluster.WithGroupKind("ahead", headStart)}
	c.Options = sound
	c.Start(1)
	c.Options = []cluster.Option{cluster.WithGroupKind("ahead", noHeadStart)}
	c.Start(2)
	root := c.Dial()
	c.AwaitVoters(1, 2)
	equal(t, root.Admin().CreateGroup(c.Ctx, "k", "ahead", client.Placement{}), nil)
	for range 3 {
		root.In("k").Do("note", client.WithAllReplicas())
	}
	backup := backUp(t, c, 1)
	hashBy := func(binary string, args ...string) string {
		output := expectReplay(t, binary, 0, append(args, backup), `outputs match`)
		return regexp.MustCompile(`(?m)^(?:k: |The state).* has the hash (\w{16})`).FindStringSubmatch(output)[1]
	}
	equal(t, hashBy("direct"), hashBy("wrapped", "--group", "k"))
	equal(t, hashBy("direct") == hashBy("changed"), false)

	_, err := c.Admin(manage.With(admin.TransferLeader, manage.GroupQuery, "k"), admin.Target{Member: 2})
	equal(t, err, nil)
	_, err = c.Admin(manage.With(admin.Snapshot, manage.GroupQuery, "k"), admin.Target{Member: 2})
	equal(t, err, nil)
	mended := restored(t, backUp(t, c, 2), 1)
	mended.Options = sound // the chosen member's state holds, whatever the binary would have made
	mended.Start(1)
	equal(t, mended.Dial().In("k").Ask("total"), "0")
}

func TestASkipAppliesToItsGroupAndNotToALaterOneOfItsName(t *testing.T) {
	t.Parallel()
	c := testnodes.New(t, 1, cluster.Config{SkipIn: map[string][]uint64{"a/b": {4}}})
	_, err := c.TryStart(1)
	refused(t, err, "is not a name")
	c.Configs[0].SkipIn = map[string][]uint64{" A": {4}}
	c.Start(1)
	root := c.Dial()
	a := root.Create("a")
	_, err = a.Call(c.Ctx, []byte("add 10"))
	equal(t, service.CodeOf(err), service.CodePanic)
	equal(t, a.Do("add 1")+root.Do("add 2"), "12")

	equal(t, root.Admin().DropGroup(c.Ctx, "a"), nil)
	c.Stop(1)
	c.Start(1)
	equal(t, root.Create("a").Do("add 10"), "10")
	equal(t, strings.Contains(c.Log(), "--skip a:4 was given for an earlier group of that name"), true)
}
