package recovery_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/examples/xa/recovery"
	"github.com/lockstep/lockstep/examples/xa/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.RunIfNode()
	m.Run()
}

// fixture is a MariaDB and a store of its own. Its parts are another cluster's, so the sandbox's recovery leaves them alone.
type fixture struct {
	*sandbox.Sandbox

	t      *testing.T
	ctx    context.Context
	store  recovery.Store
	serial uint64
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) prepare() (protocol.PartID, *sql.Conn) {
	f.serial++
	id := protocol.NewGlobalID("f", f.serial, 0).Branch(0).Part(0, "m")
	conn, err := f.MariaDBPool.Conn(f.ctx)
	f.ok(err)
	for _, statement := range []string{
		"XA START " + id.MariaDB(), "INSERT INTO lockstep_xa_markers VALUES ('" + string(id) + "', CONNECTION_ID())",
		"XA END " + id.MariaDB(), "XA PREPARE " + id.MariaDB(),
	} {
		_, err := conn.ExecContext(f.ctx, statement)
		f.ok(err)
	}
	return id, conn
}

func disconnect(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// commit finishes parts as recovery does, and fails if any is left that it did not say was.
func (f *fixture) commit(verdicts map[protocol.PartID]protocol.Decision) {
	f.t.Helper()
	for len(verdicts) > 0 {
		problems, err := f.store.Finish(f.ctx, verdicts)
		f.ok(err)
		for id := range verdicts {
			if outcome, err := f.store.Outcome(f.ctx, id); outcome == protocol.Commit {
				delete(verdicts, id)
			} else if problems[id] == "" {
				f.t.Fatalf("%s was not committed, and no problem was told: %v", id, err)
			}
		}
		time.Sleep(110 * time.Millisecond) // INNODB_TRX is refreshed only after 100 ms without a reader
	}
}

func TestMariaDB(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	box, err := sandbox.Start(ctx)
	sandbox.Require(t, err)
	defer func() { _ = box.Close() }()
	f := &fixture{Sandbox: box, t: t, ctx: ctx}
	databases, err := read(t, "m "+box.MariaDBServer.URL)
	f.ok(err)
	f.store, err = databases[0].Open(ctx)
	f.ok(err)
	defer f.store.Close()

	t.Run("no commit is lost while many connections close", func(t *testing.T) {
		f.t = t
		for range 3 {
			verdicts, start := map[protocol.PartID]protocol.Decision{}, make(chan struct{})
			for range 80 {
				id, conn := f.prepare()
				verdicts[id] = protocol.Commit
				go func() {
					<-start
					disconnect(conn)
				}()
			}
			close(start)
			f.commit(verdicts)
		}
	})

	t.Run("no commit is lost by trying at the moment that a connection closes", func(t *testing.T) {
		f.t = t
		verdicts := map[protocol.PartID]protocol.Decision{}
		for range 200 {
			id, conn := f.prepare()
			verdicts[id] = protocol.Commit
			go disconnect(conn)
			for range 5 {
				_, err := f.store.Finish(ctx, map[protocol.PartID]protocol.Decision{id: protocol.Commit})
				f.ok(err)
			}
		}
		f.commit(verdicts)
	})

	t.Run("a stale list of transactions is not believed", func(t *testing.T) {
		f.t = t
		f.ok(sandbox.Until(ctx, func() error {
			_, err := f.MariaDBPool.ExecContext(ctx, "SELECT * FROM information_schema.INNODB_TRX")
			f.ok(err)
			id, conn := f.prepare()
			verdicts := map[protocol.PartID]protocol.Decision{id: protocol.Commit}
			problems, err := f.store.Finish(ctx, verdicts)
			if f.ok(err); problems[id] == "" {
				t.Fatal("it went ahead, with the preparer connected")
			}
			disconnect(conn)
			if f.commit(verdicts); problems[id][:10] != "INNODB_TRX" {
				return errors.New("the list was fresh")
			}
			return nil
		}))
	})

	t.Run("deleting markers does not wait for a prepared neighbour", func(t *testing.T) {
		f.t = t
		var gone []protocol.PartID
		for range 3 {
			id, conn := f.prepare()
			disconnect(conn)
			f.commit(map[protocol.PartID]protocol.Decision{id: protocol.Commit})
			gone = append(gone, id)
			_, neighbour := f.prepare()
			defer disconnect(neighbour)
		}
		f.ok(f.store.DeleteMarkers(ctx, gone))
		f.ok(f.store.DeleteMarkers(ctx, gone))
		if outcome, err := f.store.Outcome(ctx, gone[2]); outcome != protocol.Abort {
			t.Fatal("the marker is still there", err)
		}
	})

	t.Run("a database keeps its first name, and must sync", func(t *testing.T) {
		f.t = t
		_, _ = f.store.Register(ctx, "lsxa-f-", "first")
		if name, err := f.store.Register(ctx, "lsxa-f-", "second"); name != "first" {
			t.Fatal(name, err)
		}
		_, err := f.MariaDBPool.ExecContext(ctx, "SET GLOBAL innodb_flush_log_at_trx_commit = 2")
		f.ok(err)
		if _, err := f.store.Register(ctx, "lsxa-f-", "first"); !strings.Contains(fmt.Sprint(err), "innodb_flush_log_at_trx_commit") {
			t.Fatal(err)
		}
	})
}
