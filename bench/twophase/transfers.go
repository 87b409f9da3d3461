package twophase

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/examples/xa/sandbox"
)

// Each client has an account of its own, so none waits for another's locks.
const (
	credit = "UPDATE accounts SET balance = balance + 1 WHERE id = $1"
	debit  = "UPDATE accounts SET balance = balance - 1 WHERE id = ?"
)

var serial atomic.Int64

func openAccounts(ctx context.Context, link *sandbox.Link) error {
	insert := "INSERT INTO accounts VALUES (0, 0)"
	for id := 1; id < maxClients; id++ {
		insert += fmt.Sprintf(", (%d, 0)", id)
	}
	return errors.Join(link.Exec(ctx, "CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT NOT NULL)"), link.Exec(ctx, insert))
}

func checkAccounts(ctx context.Context, link *sandbox.Link, transfers int) error {
	credited, debited, err := link.Column(ctx, "SELECT ABS(SUM(balance)) FROM accounts")
	if want := strconv.Itoa(transfers); err == nil && (credited[0] != want || debited[0] != want) {
		err = fmt.Errorf("after %d transfers PostgreSQL has gained %s, and MariaDB has lost %s", transfers, credited[0], debited[0])
	}
	return err
}

func coordinated(ctx context.Context, link *sandbox.Link, account int) error {
	tx, err := link.Manager.Begin(ctx, 0)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	postgres, err := link.Postgres.Enlist(ctx, tx)
	if err != nil {
		return err
	}
	if _, err := postgres.Exec(ctx, credit, account); err != nil {
		return err
	}
	mariaDB, err := link.MariaDB.Enlist(ctx, tx)
	if err != nil {
		return err
	}
	if _, err := mariaDB.ExecContext(ctx, debit, account); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// uncoordinated writes no markers. Like the library, it takes each phase in both databases at once.
func uncoordinated(ctx context.Context, link *sandbox.Link, account int) error {
	id := "'plain-" + strconv.FormatInt(serial.Add(1), 10) + "'"
	postgres, err := link.PostgresPool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer postgres.Release()
	mariaDB, err := link.MariaDBPool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = mariaDB.Close() }() // it only goes back to the pool
	inPostgres := func(statement string, args ...any) error {
		_, err := postgres.Exec(ctx, statement, args...)
		return err
	}
	inMariaDB := func(statement string, args ...any) error {
		_, err := mariaDB.ExecContext(ctx, statement, args...)
		return err
	}
	if err := errors.Join(inPostgres("BEGIN"), inPostgres(credit, account), inMariaDB("XA START "+id), inMariaDB(debit, account)); err != nil {
		return err
	}
	var other errgroup.Group
	other.Go(func() error { return inPostgres("PREPARE TRANSACTION " + id) })
	if err := errors.Join(inMariaDB("XA END "+id), inMariaDB("XA PREPARE "+id), other.Wait()); err != nil {
		return err
	}
	other.Go(func() error { return inPostgres("COMMIT PREPARED " + id) })
	return errors.Join(inMariaDB("XA COMMIT "+id), other.Wait())
}
