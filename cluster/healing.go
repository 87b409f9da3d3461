package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/rpc"
)

// statePath streams the leader's state to a fenced member: a log index in 64 bits,
// little-endian, and a machine's snapshot.
const statePath = "/lockstep/member/state"

func (n *Node) guardConfig(m *member, path string) divergence.Config {
	return divergence.Config{
		Path:          path,
		Member:        n.config.ID,
		Skip:          n.config.Skip,
		Replica:       m.replica,
		Log:           n.log,
		Witnesses:     n.witnesses,
		Hurry:         n.peers.Hurry,
		CatchUp:       func(ctx context.Context) error { return m.group.CatchUp(ctx) },
		Fetch:         func(ctx context.Context) (*rebuild.Scratch, error) { return n.fetchState(ctx, m) },
		StoredRepairs: func() uint64 { return m.compactor.StoredRepairs() },
		Fenced: func(incident divergence.Incident) {
			if n.onDivergence != nil {
				n.onDivergence(incident.Describe(n.config.ID))
			}
		},
	}
}

func (n *Node) witnesses() (voter bool, others []divergence.Witness, voters int) {
	voters, voter = n.peers.Voters()
	for listed, report := range n.peers.All() {
		others = append(others, divergence.Witness{Voter: listed.Voter, Fenced: report.Fenced, Audit: report.Audit})
	}
	return voter, others, voters
}

func (n *Node) fetchState(ctx context.Context, m *member) (*rebuild.Scratch, error) {
	leader, term := n.leader(m)
	if leader == 0 || leader == n.config.ID {
		return nil, errors.New("no other member leads")
	}
	// A leader that has frozen would never finish, and is soon replaced.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for _, now := m.group.Leader(); now == term && ctx.Err() == nil; _, now = m.group.Leader() {
			time.Sleep(n.config.ElectionTimeout)
		}
	}()
	body, err := n.rpc.Send(ctx, http.MethodPost, n.peers.Address(leader), statePath+"?cluster="+m.clusterID, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	var index uint64
	if err := binary.Read(body, binary.LittleEndian, &index); err != nil {
		return nil, err
	}
	return rebuild.NewScratch(n.config.Dir, index, func(out io.Writer) error {
		_, err := io.Copy(out, body)
		return err
	})
}

func (n *Node) serveState(w http.ResponseWriter, r *http.Request) {
	m := n.member.Load()
	if m == nil || r.FormValue("cluster") != m.clusterID {
		rpc.Fail(w, errors.New("this member is not in that cluster"))
		return
	}
	// The entry proves that this member still leads, and puts its state after the asker's last snapshot.
	if err := m.ingress.Commit(nil); err != nil {
		rpc.Fail(w, err)
		return
	}
	state, err := m.replica.Export()
	if err != nil {
		rpc.Fail(w, fmt.Errorf("cannot take a snapshot: %w", err))
		return
	}
	defer state.Close()
	out := impatient(w)
	_ = binary.Write(out, binary.LittleEndian, state.Index) // the copy fails too
	if _, err := io.Copy(out, state.Reader()); err != nil {
		panic(http.ErrAbortHandler)
	}
}
