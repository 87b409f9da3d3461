package recovery

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// attached returns the parts that it is not safe to finish yet, with the reason.
//
// When a connection with a prepared branch closes, MariaDB first offers the XID to others, and
// only later has InnoDB let go of the transaction. A commit or rollback in between answers OK,
// does nothing, and hides the branch, locks and all, until the server restarts. The process list
// changes too early to tell, and a delay only makes it rarer. So this asks InnoDB itself whether
// the connection that wrote the marker still has a transaction.
func (m mariaDB) attached(ctx context.Context, verdicts map[protocol.PartID]protocol.Decision) (map[protocol.PartID]string, error) {
	tx, err := m.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadUncommitted})
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // it only reads

	owners := map[protocol.PartID]uint64{}
	query := "SELECT part, owner FROM lockstep_xa_markers WHERE part IN " + sqlList(slices.Collect(maps.Keys(verdicts)))
	err = eachRow(ctx, tx, query, func(rows *sql.Rows) error {
		var id protocol.PartID
		var owner uint64
		err := rows.Scan(&id, &owner)
		owners[id] = owner
		return err
	})
	if err != nil {
		return nil, err
	}
	busy, fresh, err := connectionsInTransactions(ctx, tx)
	if err != nil {
		return nil, err
	}
	problems := map[protocol.PartID]string{}
	for id, owner := range owners {
		if busy[owner] {
			problems[id] = fmt.Sprintf("connection %d still holds it", owner)
		} else if !fresh {
			problems[id] = "INNODB_TRX is out of date, as it stays while something reads it more often than every 100 ms"
		}
	}
	return problems, nil
}

// connectionsInTransactions reads INNODB_TRX, which is a cache. It is fresh if it shows this very query.
//
// After a restart another connection may have an owner's id. That only delays recovery, unless it is
// this one or is waiting for the part's locks. Those are left out: a prepared transaction never waits.
func connectionsInTransactions(ctx context.Context, tx *sql.Tx) (busy map[uint64]bool, fresh bool, err error) {
	nonce := rand.Text()
	busy = map[uint64]bool{}
	query := "SELECT /* " + nonce + ` */ trx_mysql_thread_id, IF(trx_mysql_thread_id = CONNECTION_ID(), COALESCE(trx_query, ''), NULL)
		FROM information_schema.INNODB_TRX WHERE trx_state <> 'LOCK WAIT'`
	err = eachRow(ctx, tx, query, func(rows *sql.Rows) error {
		var connection uint64
		var ownQuery sql.NullString
		err := rows.Scan(&connection, &ownQuery)
		busy[connection] = connection != 0 && !ownQuery.Valid
		fresh = fresh || strings.Contains(ownQuery.String, nonce)
		return err
	})
	return busy, fresh, err
}
