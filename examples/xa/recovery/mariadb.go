package recovery

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

var mariaDBTables = []string{
	`CREATE TABLE IF NOT EXISTS lockstep_xa_markers (
		part VARBINARY(128) PRIMARY KEY, owner BIGINT UNSIGNED NOT NULL) ENGINE = InnoDB`,
	`CREATE TABLE IF NOT EXISTS lockstep_xa_names (
		prefix VARBINARY(32) PRIMARY KEY, name VARCHAR(32) NOT NULL, syncs BIGINT NOT NULL DEFAULT 0) ENGINE = InnoDB`,
}

var (
	errLocked     = &mysql.MySQLError{Number: 1205}
	errUnknownXID = &mysql.MySQLError{Number: 1397}
	errReadOnly   = &mysql.MySQLError{Number: 1402} // the branch wrote nothing, and is gone
)

type mariaDB struct{ pool *sql.DB }

func (m mariaDB) close() { _ = m.pool.Close() }

func (m mariaDB) register(ctx context.Context, prefix, name string) (registered string, err error) {
	var flush int
	if err := m.pool.QueryRowContext(ctx, "SELECT @@innodb_flush_log_at_trx_commit").Scan(&flush); err != nil {
		return "", err
	}
	if flush != 1 && flush != 3 {
		return "", errors.New("innodb_flush_log_at_trx_commit is not 1, so a crash could lose a prepared branch")
	}
	if _, err := m.pool.ExecContext(ctx, "SELECT COUNT(*) FROM information_schema.INNODB_TRX"); err != nil {
		return "", err // it names the missing privilege now, and not after a crash
	}
	for _, table := range mariaDBTables {
		if _, err := m.pool.ExecContext(ctx, table); err != nil {
			return "", err
		}
	}
	if _, err := m.pool.ExecContext(ctx, "INSERT IGNORE INTO lockstep_xa_names (prefix, name) VALUES (?, ?)", prefix, name); err != nil {
		return "", err
	}
	err = m.pool.QueryRowContext(ctx, "SELECT name FROM lockstep_xa_names WHERE prefix = ?", prefix).Scan(&registered)
	return registered, err
}

// prepared leaves out any XID that is not split as ours are, though its bytes may be the same.
func (m mariaDB) prepared(ctx context.Context) (ids []protocol.PartID, err error) {
	err = eachRow(ctx, m.pool, "XA RECOVER", func(rows *sql.Rows) error {
		var format, gtridLength, bqualLength int
		var data string
		if err := rows.Scan(&format, &gtridLength, &bqualLength, &data); err != nil {
			return err
		}
		if format == 1 && gtridLength+bqualLength == len(data) && protocol.XID(data[:gtridLength]).Check() == nil {
			ids = append(ids, protocol.PartID(data[:gtridLength]+"."+data[gtridLength:]))
		}
		return nil
	})
	return ids, err
}

func (m mariaDB) finish(ctx context.Context, verdicts map[protocol.PartID]protocol.Decision) (map[protocol.PartID]string, error) {
	problems, err := m.attached(ctx, verdicts)
	if err != nil {
		return nil, err
	}
	for id, verdict := range verdicts {
		if problems[id] != "" {
			continue
		}
		_, err := m.pool.ExecContext(ctx, "XA "+verb(verdict)+" "+id.MariaDB())
		refusal, refused := errors.AsType[*mysql.MySQLError](err)
		if err != nil && !refused {
			return nil, err
		}
		if refused && !errors.Is(err, errUnknownXID) && !errors.Is(err, errReadOnly) {
			problems[id] = refusal.Error()
		}
	}
	return problems, nil
}

func (m mariaDB) markers(ctx context.Context, prefix string) ([]protocol.PartID, error) {
	return m.ids(ctx, "SELECT part FROM lockstep_xa_markers WHERE part LIKE '"+prefix+"%'")
}

// outcome asks for the marker's lock, which InnoDB holds even for a part that XA RECOVER has lost.
func (m mariaDB) outcome(ctx context.Context, id protocol.PartID) (protocol.Decision, error) {
	marked, err := m.ids(ctx, "SELECT part FROM lockstep_xa_markers WHERE part = '"+string(id)+"' FOR UPDATE NOWAIT")
	if errors.Is(err, errLocked) {
		return protocol.Undecided, nil
	}
	return outcomeOf(marked, err)
}

// sync commits a write, which flushes the log up to it.
func (m mariaDB) sync(ctx context.Context, prefix string) error {
	_, err := m.pool.ExecContext(ctx, "UPDATE lockstep_xa_names SET syncs = syncs + 1 WHERE prefix = '"+prefix+"'")
	return err
}

// deleteMarkers joins, to look up each row by itself. An IN list also locks the rows
// next to those, and so would wait for a prepared part that only recovery can finish.
func (m mariaDB) deleteMarkers(ctx context.Context, ids []protocol.PartID) error {
	list, _ := json.Marshal(ids) // strings cannot fail
	_, err := m.pool.ExecContext(ctx, `DELETE m FROM JSON_TABLE(?, '$[*]' COLUMNS (part VARBINARY(128) PATH '$')) AS gone
		STRAIGHT_JOIN lockstep_xa_markers AS m FORCE INDEX (PRIMARY) ON m.part = gone.part`, string(list))
	return err
}

func (m mariaDB) ids(ctx context.Context, query string) (ids []protocol.PartID, err error) {
	err = eachRow(ctx, m.pool, query, func(rows *sql.Rows) error {
		ids = append(ids, "")
		return rows.Scan(&ids[len(ids)-1])
	})
	return ids, err
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func eachRow(ctx context.Context, from querier, query string, scan func(*sql.Rows) error) error {
	rows, err := from.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

func sqlList(ids []protocol.PartID) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = string(id)
	}
	return "('" + strings.Join(texts, "','") + "')"
}
