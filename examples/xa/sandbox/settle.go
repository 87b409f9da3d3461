package sandbox

import (
	"context"
	"fmt"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// Settle waits until nothing is in doubt, heuristic or prepared, and no marker is left.
func (s *Sandbox) Settle(ctx context.Context) error {
	return s.withClient(ctx, func(c *client.Client) error {
		return Until(ctx, func() error {
			list, err := protocol.Decode[[]protocol.Transaction](c.Query(ctx, protocol.Request{Op: protocol.OpList}.Encode()))
			if err != nil {
				return err
			}
			if len(list) > 0 {
				return fmt.Errorf("%d transactions are in doubt, such as %+v", len(list), list[0])
			}
			return s.clean(ctx)
		})
	})
}

func (s *Sandbox) clean(ctx context.Context) error {
	left, err := s.Prepared(ctx)
	if err != nil {
		return err
	}
	// The lock finds a branch that MariaDB holds but does not list.
	ofPostgres, ofMariaDB, err := s.Column(ctx, "SELECT part FROM lockstep_xa_markers FOR UPDATE NOWAIT")
	if err == nil && len(left)+len(ofPostgres)+len(ofMariaDB) > 0 {
		err = fmt.Errorf("%q are prepared, and the markers %q and %q are left", left, ofPostgres, ofMariaDB)
	}
	return err
}
