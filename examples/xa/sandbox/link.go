package sandbox

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/examples/xa/xa"
)

// Link is one process's connections to a sandbox.
type Link struct {
	Manager      *xa.Manager
	PostgresPool *pgxpool.Pool
	MariaDBPool  *sql.DB
	Postgres     *xa.Postgres
	MariaDB      *xa.MariaDB
}

// Join connects a process that [Sandbox.Spawn] started.
func Join(ctx context.Context) (*Link, error) {
	return connect(ctx, strings.Split(os.Getenv(CoordinatorVariable), ","), os.Getenv(PostgresVariable), os.Getenv(MariaDBVariable))
}

func connect(ctx context.Context, addresses []string, postgresURL, mariaDBURL string) (_ *Link, err error) {
	l := &Link{}
	if l.PostgresPool, err = OpenPostgres(postgresURL); err != nil {
		return nil, err
	}
	if l.MariaDBPool, err = OpenMariaDB(mariaDBURL); err != nil {
		l.PostgresPool.Close()
		return nil, err
	}
	if l.Manager, err = xa.Dial(ctx, addresses); err == nil {
		err = Until(ctx, func() (err error) { // recovery registers them on its first sweep
			if l.Postgres, err = l.Manager.Postgres(ctx, l.PostgresPool); err == nil {
				l.MariaDB, err = l.Manager.MariaDB(ctx, l.MariaDBPool)
			}
			return err
		})
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Close ends the connections.
func (l *Link) Close() {
	if l.Manager != nil {
		_ = l.Manager.Close() // or its session expires
	}
	l.PostgresPool.Close()
	_ = l.MariaDBPool.Close() // the server is about to go
}

// Exec runs a statement in each database, outside any transaction.
func (l *Link) Exec(ctx context.Context, statement string) error {
	_, ofPostgres := l.PostgresPool.Exec(ctx, statement)
	_, ofMariaDB := l.MariaDBPool.ExecContext(ctx, statement)
	return errors.Join(ofPostgres, ofMariaDB)
}

// Column returns the last column of a query's rows, from each database.
func (l *Link) Column(ctx context.Context, query string) (ofPostgres, ofMariaDB []string, err error) {
	return l.columns(ctx, query, query)
}

// Prepared returns the id of every prepared transaction, whoever's it is.
func (l *Link) Prepared(ctx context.Context) ([]string, error) {
	ofPostgres, ofMariaDB, err := l.columns(ctx, "SELECT gid FROM pg_prepared_xacts", "XA RECOVER")
	return append(ofPostgres, ofMariaDB...), err
}

func (l *Link) columns(ctx context.Context, forPostgres, forMariaDB string) (ofPostgres, ofMariaDB []string, err error) {
	postgresRows, _ := l.PostgresPool.Query(ctx, forPostgres, pgx.QueryExecModeSimpleProtocol) // the rows carry the error
	ofPostgres, err = pgx.CollectRows(postgresRows, func(row pgx.CollectableRow) (string, error) {
		values := row.RawValues()
		return string(values[len(values)-1]), nil
	})
	if err != nil {
		return nil, nil, err
	}
	rows, err := l.MariaDBPool.QueryContext(ctx, forMariaDB)
	if err != nil {
		return nil, nil, err
	}
	names, err := rows.Columns()
	var value sql.NullString
	targets := make([]any, len(names))
	for i := range targets {
		targets[i] = &value
	}
	for err == nil && rows.Next() {
		err = rows.Scan(targets...)
		ofMariaDB = append(ofMariaDB, value.String)
	}
	return ofPostgres, ofMariaDB, errors.Join(err, rows.Err(), rows.Close())
}
