package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/examples/xa/sandbox"
	"github.com/lockstep/lockstep/examples/xa/xa"
)

func TestPostgresPreparingNothingAfterAFailedStatementIsAVoteOfNo(t *testing.T) {
	f := setUp(t)
	tx, id := f.begin(), newID()
	f.inMariaDB(tx, id)
	if _, err := f.inPostgres(tx, id).Exec(f.ctx, entry(id)); err == nil {
		t.Fatal("the duplicate was accepted")
	}
	err := tx.Commit(f.ctx)
	if f.fails(err, xa.ErrAborted); !strings.Contains(err.Error(), "answered ROLLBACK") {
		t.Fatal(err)
	}
	f.expect(id, false, false)
}

func TestAFailedStatementInMariaDBDoomsItsBranch(t *testing.T) {
	f := setUp(t)
	for name, fail := range map[string]func(*xa.MariaDBConn, int64){
		"at once": func(conn *xa.MariaDBConn, id int64) { _, _ = conn.ExecContext(f.ctx, entry(id)) },
		"in unread rows": func(conn *xa.MariaDBConn, _ int64) {
			_, _ = conn.QueryContext(f.ctx, "SELECT IF(id < 5, id, (SELECT id FROM accounts)) FROM accounts")
		},
	} {
		t.Log(name)
		tx, id := f.begin(), newID()
		f.inPostgres(tx, id)
		fail(f.inMariaDB(tx, id), id)
		f.fails(tx.Commit(f.ctx), xa.ErrAborted)
		f.expect(id, false, false)
	}
}

// The test plays a careless recovery, until it has the server lose a commit.
func TestACommitThatMariaDBLosesIsNoticedAndMadeAfterItsRestart(t *testing.T) {
	f := setUp(t)
	careless := must(f.MariaDBPool.Conn(f.ctx))
	defer func() { _ = careless.Close() }()
	for range 3000 {
		xid, id := f.send(protocol.Request{Op: protocol.OpBegin}).XID, newID()
		part := xid.Part(0, "mariadb")
		preparer := f.prepareMariaDB(part, id)
		f.send(protocol.Request{Op: protocol.OpVote, XID: xid, Databases: []string{"mariadb"}})
		go preparer.disconnect()
		var err error
		for range 1000 {
			if _, err = careless.ExecContext(f.ctx, "XA COMMIT "+part.MariaDB()); !errors.Is(err, &mysql.MySQLError{Number: 1397}) {
				break
			}
		}
		var rows int
		f.ok(careless.QueryRowContext(f.ctx, "SELECT COUNT(*) FROM ledger WHERE id = ?", id).Scan(&rows))
		if err != nil || rows == 1 {
			continue
		}
		f.send(protocol.Request{Op: protocol.OpFinish, XID: xid}) // not even a participant's word may do
		f.awaitShown(xid, "restart the server")
		f.command(true, string(part), "list")
		f.crashMariaDB()
		f.ok(f.Settle(f.ctx))
		f.expect(id, false, true)
		return
	}
	t.Skip("this MariaDB lost none of 3,000 commits")
}

// seata-go 1147 recorded a failed second phase as done. MariaDB's answer here is that for "already finished".
func TestARefusedSecondPhaseIsNotRecordedAsDone(t *testing.T) {
	f := setUp(t)
	xid, id := f.send(protocol.Request{Op: protocol.OpBegin}).XID, newID()
	f.preparePostgres(xid, id)
	preparer := f.prepareMariaDB(xid.Part(1, "mariadb"), id)
	f.send(protocol.Request{Op: protocol.OpVote, XID: xid, Databases: []string{"postgres", "mariadb"}})
	f.awaitShown(xid, "still holds it")
	f.awaitShown(xid, "postgres  committed")
	if state := f.show(xid).State; state != protocol.Committing {
		t.Fatal(state)
	}
	preparer.disconnect()
	f.awaitShown(xid, "mariadb  committed")
	f.expect(id, true, true)
}

// dtm-labs/dtm 470 reported success while the branches were still prepared.
func TestCommitReportsNoSuccessWhileABranchIsPrepared(t *testing.T) {
	f := setUp(t)
	ctx, giveUp := context.WithCancel(f.ctx)
	defer giveUp()
	tx, id := f.begin(), newID()
	f.inPostgres(tx, id)
	xid := f.send(protocol.Request{Op: protocol.OpBranch, XID: protocol.XID(tx.XID())}).XID
	preparer := f.prepareMariaDB(xid.Part(0, "mariadb"), id)
	f.send(protocol.Request{Op: protocol.OpVote, XID: xid, Databases: []string{"mariadb"}})
	result := make(chan error)
	go func() { result <- tx.Commit(ctx) }()
	f.awaitShown(xid, "still holds it")
	f.awaitShown(xid, "postgres  committed")
	giveUp()
	f.fails(<-result, xa.ErrUnfinished)
	preparer.disconnect()
	f.ok(f.Settle(f.ctx))
	f.expect(id, true, true)
}

// seata-go 708 lost a rollback that came while the branch was active.
func TestARollbackWhileABranchIsActiveHolds(t *testing.T) {
	f := setUp(t)
	tx, id := f.begin(), newID()
	callee := must(f.Manager.Branch(f.ctx, tx.XID()))
	f.inMariaDB(callee, id)
	dying := f.send(protocol.Request{Op: protocol.OpBranch, XID: protocol.XID(tx.XID())}).XID
	tx.Rollback(f.ctx)
	f.awaitSweeps()

	f.inPostgres(callee, id)
	_, err := callee.Prepare(f.ctx)
	f.fails(err, xa.ErrAborted)
	f.preparePostgres(dying, id)
	f.prepareMariaDB(dying.Part(1, "mariadb"), id).disconnect()
	f.ok(f.Settle(f.ctx))
	f.expect(id, false, false)
}

// tiian/lixa 2 decoded an XID wrongly in recovery.
func TestRecoveryReadsItsOwnIDsAndTouchesNoOthers(t *testing.T) {
	f := setUp(t)
	forgotten := protocol.NewGlobalID(f.client.ClusterID(), 1<<60, 0).Branch(protocol.MaxBranches - 1)
	elsewhere := protocol.NewGlobalID("0123456789abcdef", 1, 1).Branch(0)
	forMariaDB := []string{
		"'theirs'", "X'00ff27',X'2e00',7", elsewhere.Part(0, "mariadb").MariaDB(), forgotten.Part(0, "other").MariaDB(),
		forgotten.Part(1, "mariadb").MariaDB() + ",2", "'" + string(forgotten) + ".2','mariadb'", "'" + string(forgotten) + "','03.mariadb'",
	}
	forPostgres := []string{"it''s theirs", string(elsewhere.Part(0, "postgres")), string(forgotten.Part(0, "other")), string(forgotten.Part(0, "postgres")) + "''"}
	for _, xid := range forMariaDB {
		f.prepareAs(xid, entry(newID())).disconnect()
	}
	for _, gid := range forPostgres {
		must(f.PostgresPool.Exec(f.ctx, "BEGIN; PREPARE TRANSACTION '"+gid+"'"))
	}
	theirs := must(f.Prepared(f.ctx))

	id := newID()
	f.preparePostgres(forgotten, id)
	f.prepareMariaDB(forgotten.Part(protocol.MaxParts-1, "mariadb"), id).disconnect()
	f.awaitSweeps()
	f.ok(sandbox.Until(f.ctx, func() error {
		if left := must(f.Prepared(f.ctx)); !slices.Equal(slices.Sorted(slices.Values(left)), slices.Sorted(slices.Values(theirs))) {
			return fmt.Errorf("%q are prepared, want %q", left, theirs)
		}
		return nil
	}))
	f.expect(id, false, false)
	for _, xid := range forMariaDB {
		must(f.MariaDBPool.ExecContext(f.ctx, "XA ROLLBACK "+xid))
	}
	for _, gid := range forPostgres {
		must(f.PostgresPool.Exec(f.ctx, "ROLLBACK PREPARED '"+gid+"'"))
	}
}

func TestAQueryThatNeverReachesPostgresDoomsItsBranch(t *testing.T) {
	f := setUp(t)
	const insert = "INSERT INTO ledger VALUES ($1) RETURNING id"
	ended, end := context.WithCancel(f.ctx)
	end()
	for name, fail := range map[string]func(*xa.PostgresConn){
		"a bad argument":   func(conn *xa.PostgresConn) { _, _ = conn.Query(f.ctx, insert, struct{}{}) },
		"an ended context": func(conn *xa.PostgresConn) { _, _ = conn.Query(ended, insert, newID()) },
		"one row":          func(conn *xa.PostgresConn) { _ = conn.QueryRow(ended, insert, newID()).Scan(new(int64)) },
	} {
		t.Log(name)
		tx, id := f.begin(), newID()
		f.inMariaDB(tx, id)
		fail(f.inPostgres(tx, id))
		f.fails(tx.Commit(f.ctx), xa.ErrAborted)
		f.expect(id, false, false)
	}
}
