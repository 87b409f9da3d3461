package main

import (
	"database/sql"
	"database/sql/driver"
	"fmt"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// These prepare without the library, as a participant that is about to die or another system would.

func (f *fixture) preparePostgres(xid protocol.XID, id int64) protocol.PartID {
	part := xid.Part(0, "postgres")
	must(f.PostgresPool.Exec(f.ctx, fmt.Sprintf("BEGIN; %s; INSERT INTO lockstep_xa_markers VALUES ('%s'); PREPARE TRANSACTION '%[2]s'", entry(id), part)))
	return part
}

type preparer struct{ *sql.Conn }

func (f *fixture) prepareMariaDB(part protocol.PartID, id int64) preparer {
	return f.prepareAs(part.MariaDB(), entry(id), "INSERT INTO lockstep_xa_markers VALUES ('"+string(part)+"', CONNECTION_ID())")
}

func (f *fixture) prepareAs(xid string, work ...string) preparer {
	conn := must(f.MariaDBPool.Conn(f.ctx))
	for _, statement := range append(append([]string{"XA START " + xid}, work...), "XA END "+xid, "XA PREPARE "+xid) {
		must(conn.ExecContext(f.ctx, statement))
	}
	return preparer{conn}
}

func (p preparer) disconnect() { _ = p.Raw(func(any) error { return driver.ErrBadConn }) }

func (f *fixture) crashMariaDB() {
	f.MariaDBServer.Kill()
	f.ok(f.MariaDBServer.Start(f.ctx))
}
