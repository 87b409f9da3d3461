package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/cut"
	"github.com/lockstep/lockstep/internal/rpc"
)

// A backup's coordinator calls these. The answer to copyGroup is a stream.
const (
	cutStep   rpc.Method[cut.Request, cut.Answer]   = "/lockstep/member/backup/step"
	copyGroup rpc.Method[cut.CopyRequest, rpc.None] = "/lockstep/member/backup/copy"
)

// serveBackup coordinates a backup of every group, wherever they are.
func (n *Node) serveBackup(w http.ResponseWriter, r *http.Request) {
	s, err := n.subjectOf(r)
	if err == nil && s.spec != nil {
		err = errors.New("a backup is of the whole cluster: name no group")
	}
	if err != nil {
		rpc.Fail(w, err)
		return
	}
	m := s.here.member
	taken, err := cut.Take(r.Context(), cut.Cluster{
		ID:      m.clusterID,
		Catalog: n.catalog.Load,
		Locate:  func(c *catalog.Catalog, group string) uint64 { return n.backupSource(m, c, group) },
		Hurry:   n.peers.Hurry,
		Ask: func(ctx context.Context, id uint64, request cut.Request) (cut.Answer, error) {
			return n.askForCut(ctx, m, id, request)
		},
		Copy: n.fetchPart,
	})
	if err != nil {
		rpc.Fail(w, rpc.Errorf(http.StatusServiceUnavailable, "member %d cannot take a backup: %v", n.config.ID, err))
		return
	}
	defer taken.Close()
	n.streamBackup(w, taken.Write)
}

// backupSource is a group's leader. For a lone group it is this member, if that is in good health.
func (n *Node) backupSource(m *member, c *catalog.Catalog, group string) uint64 {
	if spec := c.Find(group); spec != nil {
		return n.leaderOf(m, spec)
	}
	g := m.main
	if len(c.Groups) == 0 && g.replica.Unsettled() == nil && g.replica.Hang() == nil && g.guard.Incident() == nil {
		return n.config.ID
	}
	leader, _ := g.leader()
	return leader
}

// streamBackup breaks the connection if write fails, so that the reader cannot take a piece for the whole.
func (n *Node) streamBackup(w http.ResponseWriter, write func(io.Writer) error) {
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := write(impatient(w)); err != nil {
		n.log.Warn().Err(err).Msg("a backup was not finished")
		panic(http.ErrAbortHandler)
	}
}

func (n *Node) askForCut(ctx context.Context, m *member, id uint64, request cut.Request) (cut.Answer, error) {
	if id == n.config.ID {
		return n.takeCutStep(ctx, m, request)
	}
	answer, err := ofCluster(cutStep, m).Call(ctx, n.rpc, n.peers.Address(id), request)
	if rpc.StatusOf(err) != 0 {
		err = fmt.Errorf("at member %d: %w", id, err)
	} else if err != nil {
		err = fmt.Errorf("%w: %w", cut.ErrUnreachable, err)
	}
	return answer, err
}

func (n *Node) takeCutStep(ctx context.Context, m *member, request cut.Request) (cut.Answer, error) {
	return n.cuts.Do(ctx, cut.Member{Life: n.life, Find: func(id uint64) (cut.Group, error) {
		g := m.group(id)
		if g == nil {
			return cut.Group{}, fmt.Errorf("it has left member %d, or has yet to start there", n.config.ID)
		}
		return cut.Group{
			Outline: g.spec.Outline(), ClusterID: m.clusterID, Life: g.life, Skip: g.skip,
			Raft: g.raft, Replica: g.replica, Ingress: g.ingress, Compactor: g.compactor,
		}, nil
	}}, request)
}

func (n *Node) fetchPart(ctx context.Context, id uint64, request cut.CopyRequest, out io.Writer) error {
	if id == n.config.ID {
		return n.cuts.Copy(request, out)
	}
	body, _ := json.Marshal(request) // it has only a string and a number
	part, err := n.rpc.Send(ctx, http.MethodPost, n.peers.Address(id), string(copyGroup), body)
	if err != nil {
		return err
	}
	defer func() { _ = part.Close() }()
	_, err = io.Copy(out, part)
	return err
}

// backupRoutes adds this member's side of the backups that others coordinate.
func (n *Node) backupRoutes(members *http.ServeMux) {
	members.Handle(n.served(cutStep, func(subject, cut.Request) uint64 { return n.config.ID },
		func(ctx context.Context, _ subject, request cut.Request) (cut.Answer, error) {
			return n.takeCutStep(ctx, n.member.Load(), request)
		}))
	members.HandleFunc(copyGroup.Pattern(), func(w http.ResponseWriter, r *http.Request) {
		request, err := copyGroup.Decode(w, r)
		if err != nil {
			rpc.Fail(w, err)
			return
		}
		n.streamBackup(w, func(out io.Writer) error { return n.cuts.Copy(request, out) })
	})
}
