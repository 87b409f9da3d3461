package cluster

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	leadershipCheckInterval = 250 * time.Millisecond
	// clockPatience gives fresh readings time to arrive, as after a suspend,
	// before a leader blames its own clock.
	clockPatience = 1500 * time.Millisecond
)

var errClockDoubted = errors.New("its clock is not borne out by a majority's")

// leadership runs the sequencer and the leader tasks in each term that this member leads.
type leadership struct {
	*Node

	m            *member
	term         uint64 // the one being led, or 0
	resign       func()
	doubtedSince time.Time // zero while the clock is trusted
}

func (n *Node) followLeadership(m *member) {
	ticker := time.NewTicker(leadershipCheckInterval)
	defer ticker.Stop()
	l := leadership{Node: n, m: m}
	defer l.leadIn(0)
	for {
		l.review()
		select {
		case request := <-m.handovers:
			request.done <- l.handOver(request.to)
		case <-m.host.LeaderChanged():
		case <-m.replica.Attention():
			m.guard.Wake()
		case <-ticker.C:
		case <-n.life.Done():
			return
		}
	}
}

func (l *leadership) review() {
	l.roster(l.m)
	l.announce(l.m)
	term, unfit := l.termLed(l.m), l.unfit(l.m)
	if !errors.Is(unfit, errClockDoubted) {
		l.doubtedSince = time.Time{}
	} else if l.doubtedSince.IsZero() {
		l.doubtedSince = time.Now()
	}
	if unfit == nil {
		l.leadIn(term)
	} else {
		l.leadIn(0)
	}
	patient := !l.doubtedSince.IsZero() && time.Since(l.doubtedSince) < clockPatience
	if term != 0 && !patient && (unfit != nil || l.reluctant() != nil) {
		if result := l.handOver(0); result.err == nil {
			l.review()
		}
	}
}

// leadIn ends the work of the present term, and begins that of another unless it is 0.
// It waits for the sequencer but not for tasks, which are the user's code.
func (l *leadership) leadIn(term uint64) {
	if term == l.term {
		return
	}
	if l.term != 0 {
		if l.resign(); l.life.Err() == nil {
			l.log.Info().Uint64("term", l.term).Msg("no longer leading")
		}
	}
	if l.term = term; term == 0 {
		return
	}
	l.log.Info().Uint64("term", term).Msg("leading")
	ctx, cancel := context.WithCancel(l.life)
	var sequencer sync.WaitGroup
	sequencer.Go(func() { l.m.ingress.Lead(ctx, term) })
	l.resign = func() { cancel(); sequencer.Wait() }
	l.workers.Go(func() { l.tendRoster(ctx, l.m) })
	for _, task := range l.tasks {
		l.workers.Go(func() { l.superviseTask(ctx, l.m, task) })
	}
}

// termLed returns the term in which this member leads, or 0. It heeds the other
// members too, because Raft on a stalled disk never learns that it was deposed.
func (n *Node) termLed(m *member) uint64 {
	leader, term := m.group.Leader()
	for _, report := range n.peers.All() {
		if report.Term > term && report.Leader != 0 {
			return 0
		}
	}
	if leader != m.replicaID {
		return 0
	}
	return term
}

// unfit says why this member must not lead, or is nil.
func (n *Node) unfit(m *member) error {
	_, trusted := n.readClock()
	switch hang, unsound := m.replica.Hang(), m.replica.Unsound(); {
	case hang != nil:
		return hang
	case unsound != nil:
		return unsound
	case n.disk.State().Full:
		return errors.New("its disk is full")
	case !trusted:
		return errClockDoubted
	default:
		return nil
	}
}

// reluctant says why another member had better lead, or is nil.
func (n *Node) reluctant() error {
	switch listed, _ := n.candidate().Roster.ByID(n.config.ID); {
	case n.stopping.Load():
		return errors.New("it is stopping")
	case listed.Leaving:
		return errors.New("it is leaving the cluster")
	case n.disk.State().Low:
		return errors.New("its disk is nearly full")
	default:
		return nil
	}
}

// readClock returns the time, and whether a majority's clocks bear it out.
// Cluster time never goes back, so one wrong stamp could never be undone.
func (n *Node) readClock() (now time.Time, trusted bool) {
	now = n.config.clock()
	return now, n.peers.Confirm(now, n.config.MaxClockSkew)
}
