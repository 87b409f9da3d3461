package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (t *tool) sessionsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "sessions", Short: "List the clients' sessions"}
	t.addGroupFlag(cmd, oneGroup)
	return t.online(cmd, quick, func(ctx context.Context, c *operator.Client) error {
		sessions, err := c.Call(ctx, admin.Sessions, rpc.None{})
		if err != nil {
			return err
		}
		return t.result(sessions, func() { t.printSessions(sessions) })
	})
}

func (o *output) printSessions(sessions []admin.Session) {
	var rows [][]string
	for _, s := range sessions {
		principal, state := s.Principal, "connected"
		if s.LeaderTask {
			principal = strings.TrimSpace(principal + " (leader task)")
		}
		if s.Closed != "" {
			state = "closed: " + s.Closed
		} else if s.From == "" {
			state = "away"
		}
		rows = append(rows, []string{
			fmt.Sprint(s.ID), principal, s.From, fmt.Sprint(s.Requests), size(int64(s.Unacknowledged)), fmt.Sprint(s.Streams), s.Timeout.String(), state,
		})
	}
	o.table("ID|PRINCIPAL|FROM|REQUESTS|UNACKNOWLEDGED|STREAMS|TIMEOUT|STATE", rows)
}
