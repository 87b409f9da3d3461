package cluster

import (
	"context"
	"errors"
	"net/http"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/rpc"
)

// serveBackup copies what is on disk, so the service does not pause.
func (n *Node) serveBackup(w http.ResponseWriter, r *http.Request) {
	s, err := n.subjectOf(r)
	if err == nil && (s.spec != nil || len(n.catalog.Load().Groups) > 0) {
		err = errors.New("a backup of a cluster with groups is not supported")
	}
	if err != nil {
		rpc.Fail(w, err)
		return
	}
	g := s.here
	if g.replica.Unsettled() != nil || g.replica.Hang() != nil || g.guard.Incident() != nil {
		if s.leader != n.config.ID {
			n.forward(w, r, s, s.leader, nil)
			return
		}
	}
	release, err := g.readyForBackup(r.Context())
	if err != nil {
		rpc.Fail(w, rpc.Errorf(http.StatusServiceUnavailable, "member %d cannot take a backup: %v", n.config.ID, err))
		return
	}
	defer release()
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := history.WriteBackup(impatient(w), g.member.clusterID, g.raft.Stored, g.replica.Progress().Index, release); err != nil {
		n.log.Warn().Err(err).Msg("a backup was not finished")
		panic(http.ErrAbortHandler)
	}
}

// readyForBackup holds the snapshot and the log, once they add up to all that has been acknowledged.
func (g *group) readyForBackup(ctx context.Context) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if g.raft.CatchUp(ctx) != nil {
		return nil, errors.New("it has not caught up with a leader")
	}
	if err := g.replica.Unsettled(); err != nil {
		return nil, err
	}
	if g.replica.Progress().Repairs > g.compactor.StoredRepairs() {
		if err := g.compactor.Take(); err != nil {
			return nil, err
		}
	}
	return g.compactor.Hold(), nil
}
