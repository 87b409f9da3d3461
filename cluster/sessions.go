package cluster

import (
	"context"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (n *Node) listSessions(_ context.Context, g *group, _ rpc.None) ([]admin.Session, error) {
	sessions, from := []admin.Session{}, g.ingress.Connections()
	err := g.replica.Read(func(state *machine.Machine) {
		for s := range state.AllSessions() {
			reason, _ := s.Closed()
			row := admin.Session{
				ID: s.ID(), Principal: s.Name, LeaderTask: s.LeaderTask, Timeout: s.Timeout(), From: from[s.ID()],
				Closed: string(reason), Requests: s.Results().Count(), Unacknowledged: s.Results().Len(),
			}
			for range s.Streams() {
				row.Streams++
			}
			sessions = append(sessions, row)
		}
	})
	return sessions, err
}
