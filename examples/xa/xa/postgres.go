package xa

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// Postgres is a service's pool for a PostgreSQL database that the coordinator can recover.
type Postgres struct {
	manager *Manager
	pool    *pgxpool.Pool
	name    string
}

// Postgres makes a pool fit to enlist, or returns [ErrUnregistered]. The pool stays the caller's.
func (m *Manager) Postgres(ctx context.Context, pool *pgxpool.Pool) (*Postgres, error) {
	name, err := scanName(pool.QueryRow(ctx, m.nameQuery()))
	if err != nil {
		return nil, err
	}
	return &Postgres{manager: m, pool: pool, name: name}, nil
}

// Enlist takes a connection from the pool, and makes its work part of tx.
func (db *Postgres) Enlist(ctx context.Context, tx *Tx) (*PostgresConn, error) {
	return enlist(tx, db.manager, db.name, func(id protocol.PartID) (*PostgresConn, error) {
		conn, err := db.pool.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		// With the marker written first, a stray COMMIT among the statements is found out as heuristic.
		if _, err := conn.Exec(ctx, "BEGIN; INSERT INTO lockstep_xa_markers (part) VALUES ('"+string(id)+"')"); err != nil {
			conn.Release()
			return nil, err
		}
		return &PostgresConn{tx: tx, id: id, conn: conn}, nil
	})
}

// PostgresConn runs statements within a branch. Its methods are those of pgx.
type PostgresConn struct {
	tx       *Tx
	id       protocol.PartID
	conn     *pgxpool.Conn
	prepared bool
}

// Exec runs a statement.
func (c *PostgresConn) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if c.tx.ended {
		return pgconn.CommandTag{}, ErrEnded
	}
	tag, err := c.conn.Exec(ctx, sql, args...)
	if _, ofServer := errors.AsType[*pgconn.PgError](err); ofServer {
		return tag, err // the server remembers, until a rollback to a savepoint
	}
	return tag, c.tx.fail(err)
}

// Query runs a query. Close its rows before the branch ends.
func (c *PostgresConn) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if c.tx.ended {
		return nil, ErrEnded
	}
	return c.conn.Query(ctx, sql, args...)
}

// QueryRow runs a query for one row.
func (c *PostgresConn) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if c.tx.ended {
		return endedRow{}
	}
	return c.conn.QueryRow(ctx, sql, args...)
}

type endedRow struct{}

func (endedRow) Scan(...any) error { return ErrEnded }

func (c *PostgresConn) prepare(ctx context.Context) error {
	tag, err := c.conn.Exec(ctx, "PREPARE TRANSACTION '"+string(c.id)+"'")
	if err != nil {
		return err
	}
	// After a failed statement PostgreSQL rolls back, and says so only in the tag.
	if c.prepared = tag.String() == "PREPARE TRANSACTION"; !c.prepared {
		return fmt.Errorf("PostgreSQL answered %s and prepared nothing: an earlier statement failed, or ended the transaction", tag)
	}
	return nil
}

func (c *PostgresConn) commit(ctx context.Context) error {
	_, err := c.conn.Exec(ctx, "COMMIT PREPARED '"+string(c.id)+"'")
	return err
}

func (c *PostgresConn) rollback(ctx context.Context) error {
	statement := "ROLLBACK"
	if c.prepared {
		statement = "ROLLBACK PREPARED '" + string(c.id) + "'"
	}
	_, err := c.conn.Exec(ctx, statement)
	return err
}

// release relies on the pool to close a connection that is busy or in a transaction.
func (c *PostgresConn) release() { c.conn.Release() }
