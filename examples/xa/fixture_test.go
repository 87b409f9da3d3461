package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

// patience only keeps a failing test from hanging.
const patience = 2 * time.Minute

var (
	shared *sandbox.Sandbox
	lastID atomic.Int64
)

var startShared = sync.OnceValue(func() (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if shared, err = sandbox.Start(ctx); err != nil {
		return err
	}
	return errors.Join(
		shared.Exec(ctx, "CREATE TABLE ledger (id BIGINT PRIMARY KEY)"),
		shared.Exec(ctx, "CREATE TABLE authors (id INT PRIMARY KEY, name VARCHAR(100) NOT NULL)"),
		shared.Exec(ctx, "CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT NOT NULL)"),
		shared.Exec(ctx, openAccounts()))
})

func TestMain(m *testing.M) {
	switch os.Getenv(sandbox.RoleVariable) {
	case "":
	case "bank":
		serveBank()
	default:
		main()
	}
	m.Run()
	if shared != nil {
		_ = shared.Close()
	}
}

// fixture is a test's turn with the shared servers. It must leave nothing in doubt or prepared.
type fixture struct {
	*testing.T
	*sandbox.Sandbox

	ctx    context.Context
	client *client.Client
}

func setUp(t *testing.T) *fixture {
	sandbox.Require(t, startShared())
	limit := patience
	if *transfers > defaultTransfers {
		limit *= 4
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	t.Cleanup(cancel)
	f := &fixture{T: t, Sandbox: shared, ctx: ctx}
	f.client = must(client.Dial(ctx, f.Addresses))
	t.Cleanup(func() {
		defer func() { _ = f.client.Close() }()
		f.ok(f.Settle(ctx))
	})
	return f
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) fails(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got %v, want %v", err, want)
	}
}

func (f *fixture) begin() *xa.Tx { return must(f.Manager.Begin(f.ctx, time.Hour)) }

// beginWith begins a transaction that calls act when it first reaches a step.
func (f *fixture) beginWith(at xa.Step, act func(*xa.Tx)) (tx *xa.Tx) {
	var once sync.Once
	tx = must(f.Manager.Begin(xa.WithTrace(f.ctx, func(step xa.Step) {
		if step == at {
			once.Do(func() { act(tx) })
		}
	}), time.Hour))
	return tx
}

func newID() int64 { return lastID.Add(1) }

func entry(id int64) string { return fmt.Sprintf("INSERT INTO ledger VALUES (%d)", id) }

func (f *fixture) inPostgres(tx *xa.Tx, id int64) *xa.PostgresConn {
	conn := must(f.Postgres.Enlist(f.ctx, tx))
	must(conn.Exec(f.ctx, entry(id)))
	return conn
}

func (f *fixture) inMariaDB(tx *xa.Tx, id int64) *xa.MariaDBConn {
	conn := must(f.MariaDB.Enlist(f.ctx, tx))
	must(conn.ExecContext(f.ctx, entry(id)))
	return conn
}

// expect checks whether each ledger has the id, right now.
func (f *fixture) expect(id int64, inPostgres, inMariaDB bool) {
	f.Helper()
	ofPostgres, ofMariaDB, err := f.Column(f.ctx, "SELECT id FROM ledger WHERE id = "+strconv.FormatInt(id, 10))
	f.ok(err)
	if (len(ofPostgres) > 0) != inPostgres || (len(ofMariaDB) > 0) != inMariaDB {
		f.Fatalf("PostgreSQL has %v and MariaDB %v, want %v and %v", ofPostgres, ofMariaDB, inPostgres, inMariaDB)
	}
}

func (f *fixture) send(r protocol.Request) protocol.Status {
	return must(protocol.Decode[protocol.Status](f.client.Call(f.ctx, r.Encode())))
}

func (f *fixture) show(xid protocol.XID) protocol.Transaction {
	return must(protocol.Decode[protocol.Transaction](f.client.Query(f.ctx, protocol.Request{Op: protocol.OpShow, XID: xid}.Encode())))
}

// awaitShown waits until "xa show" would print text.
func (f *fixture) awaitShown(xid protocol.XID, text string) {
	f.Helper()
	f.ok(sandbox.Until(f.ctx, func() error {
		if shown := describe(f.show(xid)); !strings.Contains(shown, text) {
			return fmt.Errorf("no %q in %s", text, shown)
		}
		return nil
	}))
}

// awaitSweeps returns once recovery has had all that is prepared now before it for long enough to act.
func (f *fixture) awaitSweeps() {
	f.Helper()
	for range 2 {
		xid := f.send(protocol.Request{Op: protocol.OpBegin}).XID
		f.send(protocol.Request{Op: protocol.OpAbort, XID: xid})
		ids := []protocol.PartID{f.preparePostgres(xid, newID()), xid.Part(1, "mariadb")}
		f.prepareMariaDB(ids[1], newID()).disconnect()
		f.ok(sandbox.Until(f.ctx, func() error {
			if slices.ContainsFunc(must(f.Prepared(f.ctx)), func(id string) bool { return strings.HasPrefix(id, string(xid)) }) {
				return errors.New("an aborted branch is still prepared")
			}
			return nil
		}))
	}
}

// run runs the binary, and returns all that it printed.
func run(ctx context.Context, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, must(os.Executable()), args...)
	cmd.Env = slices.Concat(os.Environ(), env, []string{sandbox.RoleVariable + "=main", "GORACE=atexit_sleep_ms=0"})
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// command runs an operator's command, which must print text, and succeed or not.
func (f *fixture) command(succeeds bool, text string, args ...string) {
	f.Helper()
	output, err := run(f.ctx, nil, append(args, "--cluster", strings.Join(f.Addresses, ","), "--timeout", "1m")...)
	if (err == nil) != succeeds || !strings.Contains(output, text) {
		f.Fatalf("%v: %v, want %q in:\n%s", args, err, text, output)
	}
}
