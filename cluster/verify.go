package cluster

import (
	"context"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

const verifyPollInterval = 50 * time.Millisecond

func (n *Node) verify(ctx context.Context, g *group, _ rpc.None) (results []admin.Verification, err error) {
	if err := g.ingress.Commit(&fb.CommandT{Verify: true}); err != nil {
		return nil, err
	}
	entry := g.replica.Progress().VerifyAt
	for pending := true; pending; {
		select {
		case <-time.After(verifyPollInterval):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		spec := g.placement()
		if spec == nil && !g.isDefault() {
			return nil, rpc.Errorf(http.StatusGone, "%v", catalog.Missing(g.spec.Name))
		}
		reportOf := n.peers.Glance(ctx, n.candidate(), g.spec.ID)
		cluster := n.overview(n.briefStatus(g.spec.ID), reportOf, spec)
		results, pending = nil, false
		for _, row := range cluster.Members {
			result, done := verification(row.Status, entry)
			result.Member = row.ID
			results, pending = append(results, result), pending || !done
		}
	}
	return results, nil
}

func verification(status *peers.Status, entry uint64) (result admin.Verification, done bool) {
	switch {
	case status == nil || !status.Running:
		result.Error = "it is not running, or cannot be reached"
	case status.Verified != nil && status.Verified.Entry == entry && status.Verified.Pending:
		return result, false
	case status.Verified != nil && status.Verified.Entry == entry:
		result.Verified = *status.Verified
	case status.Fenced || status.Hung:
		result.Error = status.Unfit
	case status.Audit.Checked > entry:
		result.Error = "it passed that position by a restart, a snapshot or another request: try again"
	default:
		return result, false
	}
	return result, true
}
