package recovery

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

const postgresTables = `
CREATE TABLE IF NOT EXISTS lockstep_xa_markers (part text COLLATE "C" PRIMARY KEY);
CREATE TABLE IF NOT EXISTS lockstep_xa_names (prefix text PRIMARY KEY, name text NOT NULL)`

type postgres struct{ pool *pgxpool.Pool }

func (p postgres) close() { p.pool.Close() }

func (p postgres) register(ctx context.Context, prefix, name string) (registered string, err error) {
	var slots int
	if err := p.pool.QueryRow(ctx, "SELECT current_setting('max_prepared_transactions')::int").Scan(&slots); err != nil {
		return "", err
	}
	if slots == 0 {
		return "", errors.New("max_prepared_transactions is 0: set it to max_connections or more, and restart PostgreSQL")
	}
	if _, err := p.pool.Exec(ctx, postgresTables); err != nil {
		return "", err
	}
	err = p.pool.QueryRow(ctx, `INSERT INTO lockstep_xa_names AS n VALUES ($1, $2)
		ON CONFLICT (prefix) DO UPDATE SET name = n.name RETURNING name`, prefix, name).Scan(&registered)
	return registered, err
}

func (p postgres) prepared(ctx context.Context) ([]protocol.PartID, error) {
	return p.ids(ctx, "SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
}

func (p postgres) finish(ctx context.Context, verdicts map[protocol.PartID]protocol.Decision) (map[protocol.PartID]string, error) {
	const alreadyFinished, denied = "42704", "42501"
	problems := map[protocol.PartID]string{}
	for id, verdict := range verdicts {
		_, err := p.pool.Exec(ctx, verb(verdict)+" PREPARED '"+string(id)+"'")
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		if err != nil && !refused {
			return nil, err
		}
		if refused && refusal.Code == denied {
			problems[id] = refusal.Error() + ": in --databases, name the role that prepared it, or a superuser"
		} else if refused && refusal.Code != alreadyFinished {
			problems[id] = refusal.Error()
		}
	}
	return problems, nil
}

func (p postgres) markers(ctx context.Context, prefix string) ([]protocol.PartID, error) {
	return p.ids(ctx, "SELECT part FROM lockstep_xa_markers WHERE starts_with(part, $1)", prefix)
}

// outcome needs two statements, in this order: a commit becomes visible before it leaves the list.
func (p postgres) outcome(ctx context.Context, id protocol.PartID) (protocol.Decision, error) {
	held, err := p.ids(ctx, "SELECT gid FROM pg_prepared_xacts WHERE gid = $1", string(id))
	if err != nil || len(held) > 0 {
		return protocol.Undecided, err
	}
	marked, err := p.ids(ctx, "SELECT part FROM lockstep_xa_markers WHERE part = $1", string(id))
	return outcomeOf(marked, err)
}

// sync has nothing to do: PostgreSQL syncs the end of a prepared transaction before it shows it.
func (postgres) sync(context.Context, string) error { return nil }

func (p postgres) deleteMarkers(ctx context.Context, ids []protocol.PartID) error {
	_, err := p.pool.Exec(ctx, "DELETE FROM lockstep_xa_markers WHERE part = ANY($1)", pgx.QueryExecModeDescribeExec, ids)
	return err
}

func (p postgres) ids(ctx context.Context, query string, args ...any) ([]protocol.PartID, error) {
	rows, _ := p.pool.Query(ctx, query, args...) // the rows carry the error
	return pgx.CollectRows(rows, pgx.RowTo[protocol.PartID])
}
