package cluster

import (
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const readyTimeout = 900 * time.Millisecond

// serveHealth fails only for what a restart might mend.
func (n *Node) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if m := n.member.Load(); m != nil && m.hang() != nil {
		http.Error(w, "the service hangs", http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "ok", http.StatusOK)
}

// serveReadiness passes when the member is sound and has caught up with the leader of each of its groups,
// which is when the next one may be restarted.
func (n *Node) serveReadiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	refuse := func(reason string) { http.Error(w, reason, http.StatusServiceUnavailable) }
	switch m := n.member.Load(); {
	case m == nil || n.joining() || len(n.unstarted(m)) > 0:
		refuse("joining")
	case n.stopping.Load():
		refuse("stopping")
	case m.catchUp(ctx) != nil:
		refuse("not caught up with a leader")
	case slices.ContainsFunc(m.serving(), func(g *group) bool { return g.unfit() != nil }):
		refuse("not sound")
	default:
		http.Error(w, "ok", http.StatusOK)
	}
}

// catchUp leaves out the groups that the member is joining or leaving, which do not count on it, and those that are lost.
func (m *member) catchUp(ctx context.Context) error {
	var reads errgroup.Group
	for _, g := range m.serving() {
		if seat := g.seatOf(g.replicaID); g.isDefault() || seat.Voter && !seat.Leaving && !g.lost() {
			reads.Go(func() error { return g.raft.CatchUp(ctx) })
		}
	}
	return reads.Wait()
}

func (n *Node) joining() bool {
	listed, _ := n.candidate().Roster.ByID(n.config.ID)
	return !listed.Voter && !listed.Standby
}
