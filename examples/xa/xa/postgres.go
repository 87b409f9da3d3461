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
	rows     []pgx.Rows // that were handed out, and may have failed or be open still
	prepared bool
}

// Exec runs a statement.
func (c *PostgresConn) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if c.tx.ended {
		return pgconn.CommandTag{}, ErrEnded
	}
	tag, err := c.conn.Exec(ctx, sql, args...)
	return tag, c.note(err)
}

// note dooms the branch for a failure that the server may know nothing of.
func (c *PostgresConn) note(err error) error {
	if _, ofServer := errors.AsType[*pgconn.PgError](err); ofServer {
		return err // the server remembers, until a rollback to a savepoint
	}
	return c.tx.fail(err)
}

// Query runs a query. Its rows are closed when the branch ends.
func (c *PostgresConn) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if c.tx.ended {
		return nil, ErrEnded
	}
	rows, err := c.conn.Query(ctx, sql, args...)
	if err == nil {
		c.rows = append(c.rows, rows)
	}
	return rows, c.note(err)
}

// QueryRow runs a query for one row.
func (c *PostgresConn) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if c.tx.ended {
		return endedRow{}
	}
	return notedRow{c, c.conn.QueryRow(ctx, sql, args...)}
}

type notedRow struct {
	conn *PostgresConn
	row  pgx.Row
}

func (r notedRow) Scan(into ...any) error {
	err := r.row.Scan(into...)
	if errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	return r.conn.note(err)
}

type endedRow struct{}

func (endedRow) Scan(...any) error { return ErrEnded }

// closeRows returns a query's late failure, if the server may know nothing of it.
func (c *PostgresConn) closeRows() (err error) {
	for _, rows := range c.rows {
		rows.Close()
		if _, ofServer := errors.AsType[*pgconn.PgError](rows.Err()); err == nil && !ofServer {
			err = rows.Err()
		}
	}
	c.rows = nil
	return err
}

func (c *PostgresConn) prepare(ctx context.Context) error {
	if err := c.closeRows(); err != nil {
		return err
	}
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
	_ = c.closeRows()
	statement := "ROLLBACK"
	if c.prepared {
		statement = "ROLLBACK PREPARED '" + string(c.id) + "'"
	}
	_, err := c.conn.Exec(ctx, statement)
	return err
}

// release relies on the pool to close a connection that is busy or in a transaction.
func (c *PostgresConn) release() { c.conn.Release() }
