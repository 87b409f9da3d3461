package xa_test

import (
	"context"
	"fmt"

	"github.com/lockstep/lockstep/examples/xa/xa"
)

// A caller does its own work, and has another service branch the transaction.
func Example() {
	var (
		manager    *xa.Manager  // from xa.Dial
		orders     *xa.Postgres // from manager.Postgres
		askService func(ctx context.Context, xid string) error
	)
	order := func(ctx context.Context) error {
		tx, err := manager.Begin(ctx, 0)
		if err != nil {
			return err
		}
		defer tx.Rollback(ctx)
		conn, err := orders.Enlist(ctx, tx)
		if err != nil {
			return err
		}
		if _, err := conn.Exec(ctx, "INSERT INTO orders VALUES ($1)", 17); err != nil {
			return err
		}
		if err := askService(ctx, tx.XID()); err != nil {
			return err
		}
		return tx.Commit(ctx)
	}
	fmt.Println(order(context.Background()))
}
