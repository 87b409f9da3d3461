package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

func (f *fixture) forget(xid protocol.XID) {
	f.Helper()
	f.ok(sandbox.Until(f.ctx, func() error {
		for _, b := range f.show(xid).Branches {
			if slices.ContainsFunc(b.Parts, func(p protocol.Part) bool { return !p.Cleared }) {
				return fmt.Errorf("%+v is not cleared", b)
			}
		}
		return nil
	}))
	f.command(true, "", "forget", string(xid.Global()))
}

func TestAManualRollbackOfACommitIsHeuristic(t *testing.T) {
	f := setUp(t)
	tx, id := f.begin(), newID()
	f.inMariaDB(tx, id)
	callee := must(f.Manager.Branch(f.ctx, tx.XID()))
	f.inPostgres(callee, id)
	result := must(callee.Prepare(f.ctx))
	part := protocol.XID(callee.XID()).Part(0, "postgres")
	f.command(true, "branch 0 has not voted", "list")
	must(f.PostgresPool.Exec(f.ctx, "ROLLBACK PREPARED '"+string(part)+"'"))

	f.fails(tx.Commit(f.ctx), xa.ErrHeuristic)
	f.fails(<-result, xa.ErrHeuristic)
	f.expect(id, false, true)
	f.command(false, string(part)+"  rolled back AGAINST THE DECISION", "list", "--heuristic")
	f.command(true, `"state":"heuristic"`, "show", string(part), "--json")
	f.command(false, "too late", "abort", tx.XID())
	f.forget(protocol.XID(tx.XID()))
	f.command(true, "There are none", "list", "--heuristic")
}

func TestManualDecisionsInMariaDBAreHeuristicOnlyIfTheyConflict(t *testing.T) {
	f := setUp(t)
	cases := map[protocol.XID]string{}
	for _, c := range []struct {
		manual string
		then   protocol.Op
		shown  string
	}{
		{"ROLLBACK", protocol.OpVote, "rolled back AGAINST THE DECISION"},
		{"COMMIT", protocol.OpAbort, "committed WITHOUT A VOTE"},
		{"COMMIT", protocol.OpVote, "mariadb  committed\n"},
	} {
		xid := f.send(protocol.Request{Op: protocol.OpBegin}).XID
		part := xid.Part(0, "mariadb")
		preparer := f.prepareMariaDB(part, newID())
		must(preparer.ExecContext(f.ctx, "XA "+c.manual+" "+part.MariaDB()))
		f.ok(preparer.Close())
		f.send(protocol.Request{Op: c.then, XID: xid, Databases: []string{"mariadb"}})
		cases[xid] = c.shown
	}
	for xid, shown := range cases {
		if f.awaitShown(xid, shown); !strings.HasSuffix(shown, "\n") {
			f.forget(xid)
		}
	}
}

func TestAnOperatorCanAbort(t *testing.T) {
	f := setUp(t)
	tx, id := f.begin(), newID()
	f.inPostgres(tx, id)
	f.command(false, "only a heuristic outcome", "forget", tx.XID())
	f.command(false, "is not an XID", "abort", "17")
	f.command(true, "", "abort", tx.XID())
	f.fails(tx.Commit(f.ctx), xa.ErrAborted)
	f.expect(id, false, false)
}

func TestThePythonParticipantTakesPart(t *testing.T) {
	f := setUp(t)
	if exec.CommandContext(f.ctx, "python3", "-c", "import pymysql").Run() != nil {
		sandbox.Require(t, fmt.Errorf("python3 with PyMySQL is %w", sandbox.ErrNotInstalled))
	}
	const name = `Flann O'Brien \ é`
	for _, decision := range []string{"commit", "abort"} {
		tx, id := f.begin(), newID()
		f.inPostgres(tx, id)
		tx.Expect(1)
		cmd := exec.CommandContext(f.ctx, "python3", "python/participant.py", tx.XID(), "1", name+decision)
		cmd.Env = append(os.Environ(), "XA_COORDINATOR="+strings.Join(f.Addresses, ","), "XA_MARIADB="+f.MariaDBServer.URL)
		var output bytes.Buffer
		cmd.Stdout, cmd.Stderr = &output, &output
		f.ok(cmd.Start())
		f.awaitShown(protocol.XID(tx.XID()), "mariadb  prepared")
		if decision == "commit" {
			f.ok(tx.Commit(f.ctx))
		}
		tx.Rollback(f.ctx)
		if err := cmd.Wait(); err != nil || output.String() != decision+"\n" {
			t.Fatal(err, &output)
		}
		if _, names, err := f.Column(f.ctx, "SELECT name FROM authors"); !slices.Equal(names, []string{name + "commit"}) {
			t.Fatal(names, err)
		}
	}
}

func TestTheDemoTellsItsStoryAndLeavesNothing(t *testing.T) {
	sandbox.Require(t, startShared())
	temporary := must(os.MkdirTemp("", "xa-test-")) // t.TempDir is closed to the servers' user
	defer func() { _ = os.RemoveAll(temporary) }()
	ctx, cancel := context.WithTimeout(t.Context(), demoLimit+patience)
	defer cancel()
	if err := os.Chmod(temporary, 0o711); err != nil {
		t.Fatal(err)
	}
	output, err := run(ctx, []string{"TMPDIR=" + temporary}, "demo")
	if err != nil || !strings.HasSuffix(output, `MariaDB: ["Octavia Butler"]   PostgreSQL: ["Octavia Butler"]`+"\n") {
		t.Fatal(err, output)
	}
	if left := must(os.ReadDir(temporary)); len(left) > 0 {
		t.Fatalf("left behind: %v", left)
	}
}

func TestANodeNeedsItsDatabases(t *testing.T) {
	if output, err := run(t.Context(), nil, "dev"); err == nil || !strings.Contains(output, "--databases is required") {
		t.Fatal(err, output)
	}
}

func TestPasswordsReachNoLog(t *testing.T) {
	f := setUp(t)
	f.PostgresServer.Kill()
	f.MariaDBServer.Kill()
	leader := must(f.Leader(f.ctx))
	f.ok(sandbox.Until(f.ctx, func() error {
		for _, name := range []string{"postgres", "mariadb"} {
			if !regexp.MustCompile(`ERR recovery is failing.* database=` + name).MatchString(leader.Log()) {
				leader = must(f.Leader(f.ctx))
				return fmt.Errorf("the leader has not logged that %s is down", name)
			}
		}
		return nil
	}))
	f.ok(f.PostgresServer.Start(f.ctx))
	f.PostgresPool.Reset()
	f.ok(f.MariaDBServer.Start(f.ctx))
	files := 0
	for _, root := range must(filepath.Glob(filepath.Join(f.Dir, "node*"))) {
		f.ok(filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			data, _ := os.ReadFile(path) // a directory, or a file that has just gone, holds nothing
			files += min(len(data), 1)
			for _, address := range []string{f.PostgresServer.URL, f.MariaDBServer.URL} {
				if password, _ := must(url.Parse(address)).User.Password(); bytes.Contains(data, []byte(password)) {
					return fmt.Errorf("%s has a password", path)
				}
			}
			return nil
		}))
	}
	if files <= len(f.Nodes) {
		t.Fatalf("only %d files were read", files)
	}
}

func TestPartsThatNobodyWillRecoverAreNamed(t *testing.T) {
	sandbox.Require(t, startShared())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	f := &fixture{T: t, Sandbox: must(sandbox.Start(ctx)), ctx: ctx} // of its own, since it never settles
	defer func() { _ = f.Close() }()
	f.client = must(client.Dial(ctx, f.Addresses))
	defer func() { _ = f.client.Close() }()

	xid := f.send(protocol.Request{Op: protocol.OpBegin}).XID
	f.send(protocol.Request{Op: protocol.OpVote, XID: xid, Databases: []string{"old", "old-2"}})
	for i, name := range []string{"old", "old-2"} {
		f.awaitShown(xid, string(xid.Part(i, name))+`  stuck: "its database is not in`)
	}

	orphan := string(protocol.NewGlobalID("gone", 1, 1).Branch(0).Part(0, "postgres"))
	must(f.PostgresPool.Exec(ctx, "BEGIN; PREPARE TRANSACTION '"+orphan+"'"))
	f.ok(sandbox.Until(ctx, func() error {
		if !strings.Contains(must(f.Leader(ctx)).Log(), orphan) {
			return fmt.Errorf("the leader has not logged %s", orphan)
		}
		return nil
	}))
}
