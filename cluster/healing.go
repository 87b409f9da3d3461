package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/rpc"
)

// statePath streams the leader's state to a fenced member: a log index in 64 bits,
// little-endian, and a machine's snapshot.
const statePath = "/lockstep/member/state"

func (g *group) guardConfig(path string) divergence.Config {
	n := g.node
	return divergence.Config{
		Path:          path,
		Member:        n.config.ID,
		Group:         g.spec.Name,
		Skip:          g.skip,
		Replica:       g.replica,
		Log:           g.log,
		Witnesses:     g.witnesses,
		Hurry:         n.peers.Hurry,
		CatchUp:       func(ctx context.Context) error { return g.raft.CatchUp(ctx) },
		Fetch:         g.fetchState,
		StoredRepairs: func() uint64 { return g.compactor.StoredRepairs() },
		Fenced: func(incident divergence.Incident) {
			if n.options.OnDivergence != nil {
				n.options.OnDivergence(g.prefix() + incident.Describe(n.config.ID))
			}
		},
	}
}

// disputing reports whether the replica's outputs differ from the leader's, and it is not settled whose are right.
func (g *group) disputing() bool { return g.replica.Progress().Audit.Disputing && !g.replica.Fenced() }

func (g *group) witnesses() (voter bool, others []divergence.Witness, voters int) {
	voters, voter = g.voters()
	for listed, report := range g.others() {
		others = append(others, divergence.Witness{Voter: listed.Voter, Fenced: report.Fenced, Audit: report.Audit})
	}
	return voter, others, voters
}

func (g *group) fetchState(ctx context.Context) (*rebuild.Scratch, error) {
	n := g.node
	leader, term := g.leader()
	if leader == 0 || leader == n.config.ID {
		return nil, errors.New("no other member leads")
	}
	// A leader that has frozen would never finish, and is soon replaced.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for _, now := g.raft.Leader(); now == term && ctx.Err() == nil; _, now = g.raft.Leader() {
			time.Sleep(n.config.ElectionTimeout)
		}
	}()
	body, err := n.rpc.Send(ctx, http.MethodPost, n.peers.Address(leader), fmt.Sprintf("%s?cluster=%s&id=%d", statePath, g.member.clusterID, g.spec.ID), nil)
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
	var g *group
	if m := n.member.Load(); m != nil && r.FormValue("cluster") == m.clusterID {
		id, _ := strconv.ParseUint(r.FormValue("id"), 10, 64) // no group has the id 0
		g = m.group(id)
	}
	if g == nil {
		rpc.Fail(w, errors.New("this member has no replica of that group"))
		return
	}
	// The entry proves that this member still leads, and puts its state after the asker's last snapshot.
	if err := g.ingress.Commit(nil); err != nil {
		rpc.Fail(w, err)
		return
	}
	state, err := g.replica.Export()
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

func (n *Node) becomeReference(g *group) (admin.Position, error) {
	n.peers.Refresh(n.life)
	if _, voter := g.voters(); !voter {
		return admin.Position{}, fmt.Errorf("it is not a voter%s, so it cannot lead the others: pick a voter", g.ofGroup())
	}
	if sound := g.soundVoter(); sound != 0 && g.replica.Fenced() {
		return admin.Position{}, fmt.Errorf("member %d is not fenced, so it is the reference, and the others heal from it", sound)
	}
	err := g.guard.Reinstate()
	return admin.Position{Position: g.replica.Progress().Position}, err
}

// soundVoter returns another voter that is running and not fenced, or 0. One that
// may need a snapshot which this member cannot send does not count.
func (g *group) soundVoter() uint64 {
	for seat, report := range g.others() {
		stranded := report.Position < g.replica.Progress().Snapshot.Position && !g.guard.MaySendSnapshot()
		if seat.Voter && report.reachable && !report.Fenced && !stranded {
			return seat.ID
		}
	}
	return 0
}
