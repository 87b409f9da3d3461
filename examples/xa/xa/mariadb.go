package xa

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// MariaDB is a service's pool for a MariaDB database that the coordinator can recover.
type MariaDB struct {
	manager *Manager
	pool    *sql.DB
	name    string
}

// MariaDB makes a pool fit to enlist, or returns [ErrUnregistered]. The pool stays the caller's.
func (m *Manager) MariaDB(ctx context.Context, pool *sql.DB) (*MariaDB, error) {
	name, err := scanName(pool.QueryRowContext(ctx, m.nameQuery()))
	if err != nil {
		return nil, err
	}
	return &MariaDB{manager: m, pool: pool, name: name}, nil
}

// Enlist takes a connection from the pool, and makes its work part of tx.
func (db *MariaDB) Enlist(ctx context.Context, tx *Tx) (*MariaDBConn, error) {
	return enlist(tx, db.manager, db.name, func(id protocol.PartID) (*MariaDBConn, error) {
		conn, err := db.pool.Conn(ctx)
		if err != nil {
			return nil, err
		}
		c := &MariaDBConn{tx: tx, id: id, xid: id.MariaDB(), conn: conn}
		if err := c.run(ctx, "XA START "+c.xid); err != nil {
			c.release()
			return nil, err
		}
		return c, nil
	})
}

// MariaDBConn runs statements within a branch. Its methods are those of database/sql.
//
// MariaDB would commit the rest of a branch in which a statement failed. Here that dooms the branch, as in PostgreSQL.
type MariaDBConn struct {
	tx   *Tx
	id   protocol.PartID
	xid  string
	conn *sql.Conn
	rows []*sql.Rows // that were handed out, and may have failed or be open still
	idle bool        // XA END has succeeded
	free bool        // the connection is known to be out of the transaction
}

// ExecContext runs a statement.
func (c *MariaDBConn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if c.tx.ended {
		return nil, ErrEnded
	}
	result, err := c.conn.ExecContext(ctx, query, args...)
	return result, c.tx.fail(err)
}

// QueryContext runs a query. Its rows are closed when the branch ends.
func (c *MariaDBConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if c.tx.ended {
		return nil, ErrEnded
	}
	rows, err := c.conn.QueryContext(ctx, query, args...)
	if err == nil {
		c.rows = append(c.rows, rows)
	}
	return rows, c.tx.fail(err)
}

func (c *MariaDBConn) prepare(ctx context.Context) error {
	if err := c.closeRows(); err != nil {
		return err
	}
	// The marker tells recovery whether the part has committed, and which connection to wait for.
	err := c.run(ctx, "INSERT INTO lockstep_xa_markers (part, owner) VALUES ('"+string(c.id)+"', CONNECTION_ID())")
	if err == nil {
		err = c.run(ctx, "XA END "+c.xid)
	}
	if c.idle = err == nil; !c.idle {
		return err
	}
	return c.run(ctx, "XA PREPARE "+c.xid)
}

func (c *MariaDBConn) commit(ctx context.Context) error {
	err := c.run(ctx, "XA COMMIT "+c.xid)
	c.free = err == nil
	return err
}

func (c *MariaDBConn) rollback(ctx context.Context) error {
	if !c.idle {
		_ = c.closeRows()
		_ = c.run(ctx, "XA END "+c.xid) // it fails after a deadlock, when the rollback still works
	}
	err := c.run(ctx, "XA ROLLBACK "+c.xid)
	c.free = err == nil
	return err
}

// release closes a connection that may be in the transaction: nobody else can finish a part while its connection lives.
func (c *MariaDBConn) release() {
	if !c.free {
		_ = c.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = c.conn.Close() // it fails only if closed already
}

// closeRows returns the failure of a statement that came after its first rows.
func (c *MariaDBConn) closeRows() (err error) {
	for _, rows := range c.rows {
		err = cmp.Or(err, rows.Close(), rows.Err())
	}
	c.rows = nil
	return err
}

func (c *MariaDBConn) run(ctx context.Context, statement string) error {
	_, err := c.conn.ExecContext(ctx, statement)
	return err
}
