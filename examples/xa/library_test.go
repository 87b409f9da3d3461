package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

func TestCalleesPrepareAndFinishInTheBackgroundAtAnyDepth(t *testing.T) {
	f := setUp(t)
	for _, commits := range []bool{true, false} {
		root := f.begin()
		var ids []int64
		var results []<-chan error
		for xid := root.XID(); len(ids) < 5; {
			tx, id := must(f.Manager.Branch(f.ctx, xid)), newID()
			f.inPostgres(tx, id)
			f.inMariaDB(tx, id)
			xid, ids, results = tx.XID(), append(ids, id), append(results, must(tx.Prepare(f.ctx)))
			tx.Rollback(f.ctx) // as a deferred one would
		}
		want := xa.ErrAborted
		if commits {
			want = nil
			f.ok(root.Commit(f.ctx))
		}
		root.Rollback(f.ctx)
		for i, id := range ids {
			f.expect(id, commits, commits)
			f.fails(<-results[i], want)
		}
	}
}

func TestACalleeThatWorksOnByItselfIsWaitedFor(t *testing.T) {
	f := setUp(t)
	voted, result := make(chan struct{}), make(chan error)
	caller, id := f.beginWith(xa.Voted, func(*xa.Tx) { close(voted) }), newID()
	f.inMariaDB(caller, id)
	caller.Expect(1)
	go func() { result <- caller.Commit(f.ctx) }()
	<-voted
	callee := must(f.Manager.Branch(f.ctx, caller.XID()))
	f.inPostgres(callee, id)
	f.expect(id, false, false)
	f.ok(callee.Commit(f.ctx))
	f.expect(id, true, true)
	f.ok(<-result)
}

func TestAPreparedBranchRollsBackAtTheTimeout(t *testing.T) {
	f := setUp(t)
	tx, id := must(f.Manager.Begin(f.ctx, 200*time.Millisecond)), newID()
	f.inPostgres(tx, id)
	f.inMariaDB(tx, id)
	tx.Expect(1)
	err := tx.Commit(f.ctx)
	if f.fails(err, xa.ErrAborted); !strings.Contains(err.Error(), "timed out") {
		t.Fatal(err)
	}
	f.expect(id, false, false)
}

func TestABranchThatStopsWaitingLeavesItsVoteStanding(t *testing.T) {
	f := setUp(t)
	root, id := f.begin(), newID()
	ctx, giveUp := context.WithCancel(f.ctx)
	defer giveUp()
	impatient := must(f.Manager.Branch(xa.WithTrace(ctx, func(step xa.Step) {
		if step == xa.Voted {
			giveUp()
		}
	}), root.XID()))
	f.inMariaDB(impatient, id)
	f.fails(impatient.Commit(ctx), xa.ErrInDoubt)

	manager := must(xa.Dial(f.ctx, f.Addresses))
	closing := must(manager.Branch(f.ctx, root.XID()))
	f.inPostgres(closing, id)
	result := must(closing.Prepare(f.ctx))
	f.ok(manager.Close())
	f.fails(<-result, xa.ErrInDoubt)
	_, err := manager.Begin(f.ctx, 0)
	f.fails(err, client.ErrClosed)

	f.awaitSweeps()
	f.ok(root.Commit(f.ctx))
	f.expect(id, true, true)
}

func TestReadOnlyWorkAndSavepointsCommit(t *testing.T) {
	f := setUp(t)
	tx, id := f.begin(), newID()
	reader := must(f.MariaDB.Enlist(f.ctx, tx))
	must(reader.QueryContext(f.ctx, "SELECT id FROM accounts")) // and is left open
	conn := f.inPostgres(tx, id)
	must(conn.Exec(f.ctx, "SAVEPOINT s"))
	_, _ = conn.Exec(f.ctx, entry(id))
	must(conn.Exec(f.ctx, "ROLLBACK TO s"))
	f.fails(conn.QueryRow(f.ctx, "SELECT 1 WHERE false").Scan(new(int)), pgx.ErrNoRows)
	must(conn.Query(f.ctx, "SELECT id FROM accounts")) // likewise
	f.ok(tx.Commit(f.ctx))
	f.expect(id, true, false)

	f.fails(tx.Commit(f.ctx), xa.ErrEnded)
	f.fails(conn.QueryRow(f.ctx, "SELECT 1").Scan(new(int)), xa.ErrEnded)
	_, err := reader.ExecContext(f.ctx, entry(id))
	f.fails(err, xa.ErrEnded)
}

func TestADatabaseThatRecoveryDoesNotKnowIsRefused(t *testing.T) {
	f := setUp(t)
	postgres := must(sandbox.OpenPostgres(strings.Replace(f.PostgresServer.URL, "/postgres?", "/template1?", 1)))
	defer postgres.Close()
	_, err := f.Manager.Postgres(f.ctx, postgres)
	f.fails(err, xa.ErrUnregistered)
	mariaDB := must(sandbox.OpenMariaDB(strings.TrimSuffix(f.MariaDBServer.URL, "xa") + "mysql"))
	defer func() { _ = mariaDB.Close() }()
	_, err = f.Manager.MariaDB(f.ctx, mariaDB)
	f.fails(err, xa.ErrUnregistered)
}

func TestTheMiddlewareVotesByTheHandlersAnswer(t *testing.T) {
	f := setUp(t)
	for _, c := range []struct {
		handle  func(http.ResponseWriter, *xa.PostgresConn)
		failure string
	}{
		{func(http.ResponseWriter, *xa.PostgresConn) {}, "<nil>"},
		{func(w http.ResponseWriter, _ *xa.PostgresConn) { http.Error(w, "no", http.StatusTeapot) }, "418"},
		{func(_ http.ResponseWriter, conn *xa.PostgresConn) { _, _ = conn.Exec(f.ctx, "nonsense") }, "409"},
		{func(http.ResponseWriter, *xa.PostgresConn) { panic(http.ErrAbortHandler) }, "EOF"},
	} {
		tx, id := f.begin(), newID()
		server := httptest.NewServer(f.Manager.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c.handle(w, f.inPostgres(xa.FromContext(r.Context()), id))
		})))
		defer server.Close()
		f.inMariaDB(tx, id)
		_, err := post(xa.NewContext(f.ctx, tx), server.URL, nil)
		if !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Fatalf("got %v, want %s", err, c.failure)
		}
		if commitErr := tx.Commit(f.ctx); err != nil { // a caller that ignores the failure
			f.fails(commitErr, xa.ErrAborted)
		}
		f.expect(id, err == nil, err == nil)

		for ctx, want := range map[context.Context]string{f.ctx: "400", xa.NewContext(f.ctx, tx): "409"} {
			if _, err := post(ctx, server.URL, nil); !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Fatalf("got %v, want %s", err, want)
			}
		}
	}
}

func TestTheJSONAPIWaitsForAsLongAsItIsTold(t *testing.T) {
	f := setUp(t)
	tx := f.begin()
	defer tx.Rollback(f.ctx)
	f.ok(sandbox.Until(f.ctx, func() error {
		request := must(http.NewRequestWithContext(f.ctx, http.MethodPost, "http://"+f.Addresses[0]+"/xa/"+tx.XID()+"/decided", nil))
		request.Header.Set("Lockstep-Timeout", "200ms")
		response, err := web.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if status, err := protocol.Decode[protocol.Status](io.ReadAll(response.Body)); status.State != protocol.Active {
			return fmt.Errorf("%s: %+v, %w", response.Status, status, err)
		}
		return nil
	}))
	if _, err := post(f.ctx, "http://"+f.Addresses[0]+"/xa/nonsense/finished", nil); !strings.Contains(fmt.Sprint(err), "is not an XID") {
		t.Fatal(err)
	}
}

func TestACalleeOfTheMiddlewareDoesNotStandInForAnExpectedOne(t *testing.T) {
	f := setUp(t)
	server := httptest.NewServer(f.Manager.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	defer server.Close()
	caller, id := f.begin(), newID()
	f.inMariaDB(caller, id)
	must(post(xa.NewContext(f.ctx, caller), server.URL, nil))
	caller.Expect(1)
	result := must(caller.Prepare(f.ctx))
	worker, err := f.Manager.Branch(f.ctx, caller.XID())
	f.ok(err)
	f.inPostgres(worker, id)
	f.ok(worker.Commit(f.ctx))
	f.ok(<-result)
	f.expect(id, true, true)
}

func TestAFailedRequestDoomsTheCaller(t *testing.T) {
	f := setUp(t)
	callee := f.Manager.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for name, proxy := range map[string]http.HandlerFunc{
		"the callee never joins": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"it votes, and its answer is lost": func(_ http.ResponseWriter, r *http.Request) {
			callee.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		},
	} {
		server := httptest.NewServer(proxy)
		defer server.Close()
		tx, id := f.begin(), newID()
		f.inMariaDB(tx, id)
		if _, err := post(xa.NewContext(f.ctx, tx), server.URL, nil); err == nil {
			t.Fatal(name, "and the request succeeded")
		}
		f.fails(tx.Commit(f.ctx), xa.ErrAborted)
		f.expect(id, false, false)
	}
}
