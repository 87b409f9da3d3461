package xa

import (
	"database/sql"
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// ErrUnregistered means that the coordinator's recovery has never reached a database,
// so that nobody would finish what a crash left prepared there.
var ErrUnregistered = errors.New("xa: the coordinator has not registered this database: if it is in the nodes' --databases file, the leader's log says why")

// nameQuery finds the name that recovery wrote into a database. As a service is
// not asked for the name, it cannot give that of another database.
func (m *Manager) nameQuery() string {
	return "SELECT name FROM lockstep_xa_names WHERE prefix = '" + m.prefix + "'"
}

func scanName(row interface{ Scan(...any) error }) (name string, err error) {
	const postgresNoTable, mariaDBNoTable = "42P01", 1146
	err = row.Scan(&name)
	ofPostgres, _ := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(err, sql.ErrNoRows), ofPostgres != nil && ofPostgres.Code == postgresNoTable, errors.Is(err, &mysql.MySQLError{Number: mariaDBNoTable}):
		return "", ErrUnregistered
	case err != nil:
		return "", fmt.Errorf("xa: reading the database's name: %w", err)
	}
	return name, protocol.CheckName(name)
}
