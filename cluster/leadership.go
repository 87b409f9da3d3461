package cluster

import (
	"context"
	"sync"
	"time"
)

const (
	leadershipCheckInterval = 500 * time.Millisecond
	// clockPatience gives fresh readings time to arrive, as after a suspend,
	// before a leader blames its own clock.
	clockPatience = 1500 * time.Millisecond
)

// followLeadership runs the sequencer and the leader tasks in each term that
// this member leads, until the node stops.
func (n *Node) followLeadership(m *member) {
	ticker := time.NewTicker(leadershipCheckInterval)
	defer ticker.Stop()
	var leading uint64 // the term, or 0
	resign := func() {}
	defer func() { resign() }()
	clock := clockGuard{node: n, member: m}
	for {
		term := n.termLed(m)
		if !clock.fitToLead(term) {
			term = 0
		}
		if term != leading {
			resign()
			resign, leading = func() {}, term
			if term != 0 {
				resign = n.lead(m, term)
			}
		}
		select {
		case <-m.host.LeaderChanged():
		case <-ticker.C:
		case <-n.life.Done():
			return
		}
	}
}

// termLed returns the term in which this member leads, or 0. It heeds the other
// members too, because Raft on a stalled disk never learns that it was deposed.
func (n *Node) termLed(m *member) uint64 {
	leader, term := m.leader()
	for report := range n.peers.Of(m.clusterID) {
		if report.Term > term && report.Leader != 0 {
			return 0
		}
	}
	if leader != n.config.ID {
		return 0
	}
	return term
}

// lead starts a term's work. resign waits for the sequencer but not for tasks,
// which are the user's code.
func (n *Node) lead(m *member, term uint64) (resign func()) {
	n.log.Info().Uint64("term", term).Msg("leading")
	ctx, cancel := context.WithCancel(n.life)
	var sequencer sync.WaitGroup
	sequencer.Go(func() { m.ingress.Lead(ctx, term) })
	for _, task := range n.tasks {
		n.workers.Go(func() { n.superviseTask(ctx, m, task) })
	}
	return func() {
		cancel()
		sequencer.Wait()
		if n.life.Err() == nil {
			n.log.Info().Uint64("term", term).Msg("no longer leading")
		}
	}
}

// readClock returns the time, and whether a majority's clocks bear it out.
// Cluster time never goes back, so one wrong stamp could never be undone.
func (n *Node) readClock(m *member) (now time.Time, trusted bool) {
	now = n.config.clock()
	return now, n.peers.Confirm(m.clusterID, now, n.config.MaxClockSkew)
}

// clockGuard makes a leader with a wrong clock hand over.
type clockGuard struct {
	node   *Node
	member *member

	doubtedSince time.Time // zero while the clock is trusted
	offers       int
}

func (g *clockGuard) fitToLead(term uint64) bool {
	if _, trusted := g.node.readClock(g.member); trusted {
		g.doubtedSince = time.Time{}
		return true
	}
	if g.doubtedSince.IsZero() {
		g.doubtedSince = time.Now()
	}
	if term != 0 && time.Since(g.doubtedSince) > clockPatience {
		g.offers++
		founders := g.member.founding.Founders
		if next := founders[g.offers%len(founders)]; next.Member != g.node.config.ID {
			g.member.group.OfferLeadership(next.Replica)
		}
	}
	return false
}
