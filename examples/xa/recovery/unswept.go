package recovery

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/protocol"
)

const (
	unsweptPause   = time.Second
	unsweptProblem = "its database is not in the leader's --databases file"
)

// watchUnswept tells the operator of parts in databases that nobody sweeps, until ctx or the session ends.
func watchUnswept(ctx context.Context, c *client.Client, swept []Database) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.Done():
			return
		case <-time.After(unsweptPause):
		}
		// After a failure the next round tries again, and the sweepers log the cause.
		names, _ := protocol.Decode[[]string](c.Query(ctx, protocol.Request{Op: protocol.OpDatabases}.Encode()))
		for _, name := range names {
			if !slices.ContainsFunc(swept, func(d Database) bool { return d.Name == name }) && markUnswept(ctx, c, name) {
				zerolog.Ctx(ctx).Error().Str("database", name).Msg("transactions use a database that is not in --databases, so nothing recovers them")
			}
		}
	}
}

// markUnswept gives a database's duties their problem, and reports whether any lacked it.
func markUnswept(ctx context.Context, c *client.Client, name string) (marked bool) {
	for ask := (protocol.Request{Op: protocol.OpPending, Database: name}); ; {
		duties, err := protocol.Decode[[]protocol.Duty](c.Query(ctx, ask.Encode()))
		var reports []protocol.Report
		for _, duty := range duties {
			if ask.After = string(duty.ID); duty.Outcome == protocol.Undecided && duty.Problem != unsweptProblem {
				reports = append(reports, protocol.Report{ID: duty.ID, Problem: unsweptProblem})
			}
		}
		if len(reports) > 0 {
			marked = true
			_, err = c.Call(ctx, protocol.Request{Op: protocol.OpReport, Reports: reports}.Encode())
		}
		if err != nil || len(duties) < protocol.PageSize {
			return marked
		}
	}
}
