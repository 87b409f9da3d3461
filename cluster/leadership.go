package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const (
	leadershipCheckInterval = 250 * time.Millisecond
	// clockPatience gives fresh readings time to arrive, as after a suspend,
	// before a leader blames its own clock.
	clockPatience = 1500 * time.Millisecond
	// removalPatience is how long the catalog or the roster may take to record a removal.
	removalPatience = 2 * time.Second
	// spreadPause spaces a group's handovers that only even out the members' work.
	spreadPause = time.Second
)

var (
	errClockDoubted = errors.New("its clock is not borne out by a majority's")
	errStillNeeded  = errors.New("this member's removal is half done, and the others have no leader to finish it: start it again on the same directory, since they may need its vote")
)

// leadership runs the sequencer and the leader tasks in each term that this member leads a group.
type leadership struct {
	*group

	term         uint64 // the one being led, or 0
	resign       func()
	doubtedSince time.Time // zero while the clock is trusted
	removedSince time.Time // zero until Raft has stopped the replica
	spreadAt     time.Time // the earliest for such a handover
}

func (g *group) followLeadership() {
	ticker := time.NewTicker(leadershipCheckInterval)
	defer ticker.Stop()
	l := leadership{group: g}
	defer l.leadIn(0)
	for {
		l.review()
		select {
		case request := <-g.handovers:
			request.done <- l.handOver(request.heir)
		case <-g.raft.LeaderChanged():
		case <-g.replica.Attention():
			g.guard.Wake()
		case <-ticker.C:
		case <-g.life.Done():
			return
		}
	}
}

func (l *leadership) review() {
	if l.isDefault() {
		_ = l.node.learnFromLog(l.member) // the next review tries again
	}
	term := l.termLed()
	if term == 0 {
		l.checkRemoval()
		l.doubtedSince = time.Time{}
		l.leadIn(0)
		return
	}
	unfit := l.unfit()
	if !errors.Is(unfit, errClockDoubted) {
		l.doubtedSince = time.Time{}
	} else if l.doubtedSince.IsZero() {
		l.doubtedSince = time.Now()
	}
	if unfit == nil {
		l.leadIn(term)
		l.announce()
	} else {
		l.leadIn(0)
	}
	patient := !l.doubtedSince.IsZero() && time.Since(l.doubtedSince) < clockPatience
	if !patient && (unfit != nil || l.reluctant() != nil) {
		if result := l.handOver(heir{}); result.err == nil {
			l.review()
		}
	} else if to := l.betterLeader(); to != 0 && l.term != 0 {
		l.handOver(heir{member: to})
		l.spreadAt = time.Now().Add(5 * spreadPause)
		l.review()
	}
}

// checkRemoval has a replica that Raft has removed run again, if no record of that soon follows: the others may
// never have heard of the removal, and still need its vote. The default group's can start only with the node.
func (l *leadership) checkRemoval() {
	switch {
	case !l.raft.Removed() || l.isDefault() && l.anotherLeads():
		l.removedSince = time.Time{}
	case l.removedSince.IsZero():
		l.removedSince = time.Now()
	case time.Since(l.removedSince) <= removalPatience:
	case l.isDefault():
		l.fail(errStillNeeded)
	default:
		l.end()
		l.member.hostingDue.Notify()
	}
}

func (g *group) anotherLeads() bool {
	for seat, report := range g.others() {
		if report.reachable && report.Leader == seat.ID {
			return true
		}
	}
	return false
}

// betterLeader returns the member that the catalog wants to lead, if that is another and it is time.
func (l *leadership) betterLeader() uint64 {
	spec := l.placement()
	if spec == nil || l.chosenTerm.Load() == l.term || time.Now().Before(l.spreadAt) {
		return 0
	}
	for seat, report := range l.others() {
		if seat.ID == spec.Leader && seat.Voter && !seat.Leaving && report.reachable && !report.diskLow && report.Unfit == "" && report.Term == l.term {
			return seat.ID
		}
	}
	return 0
}

// leadIn ends the work of the present term, and begins that of another unless it is 0.
// It waits for the sequencer but not for tasks, which are the user's code.
func (l *leadership) leadIn(term uint64) {
	if term == l.term {
		return
	}
	if l.term != 0 {
		if l.resign(); l.life.Err() == nil {
			l.logLeadership().Uint64("term", l.term).Msg("no longer leading")
		}
	}
	if l.term = term; term == 0 {
		return
	}
	l.logLeadership().Uint64("term", term).Msg("leading")
	if soonest := time.Now().Add(spreadPause); soonest.After(l.spreadAt) {
		l.spreadAt = soonest
	}
	l.ledSince.Store(new(time.Now()))
	l.announce()
	ctx, cancel := context.WithCancel(l.life)
	var sequencer sync.WaitGroup
	sequencer.Go(func() { l.ingress.Lead(ctx, term) })
	l.resign = func() { cancel(); sequencer.Wait() }
	if l.isDefault() {
		l.workers.Go(func() { l.node.tendRoster(ctx, l.member) })
		l.workers.Go(func() { l.node.tendCatalog(ctx, l.member) })
	} else {
		l.workers.Go(func() { l.tendSeats(ctx) })
	}
	for _, task := range l.kind.Tasks {
		l.workers.Go(func() { l.superviseTask(ctx, task) })
	}
}

// logLeadership keeps hundreds of groups from flooding the log at each failover.
func (g *group) logLeadership() *zerolog.Event {
	if g.isDefault() {
		return g.log.Info()
	}
	return g.log.Debug()
}

// termLed returns the term in which this member leads, or 0. It heeds the other
// members too, because Raft on a stalled disk never learns that it was deposed.
func (g *group) termLed() uint64 {
	leader, term := g.raft.Leader()
	if leader != g.replicaID {
		return 0
	}
	for _, report := range g.others() {
		if report.Term > term && report.Leader != 0 {
			return 0
		}
	}
	return term
}

// unfit says why this member must not lead, or is nil.
func (g *group) unfit() error {
	_, trusted := g.node.readClock()
	switch hang, unsound := g.replica.Hang(), g.replica.Unsound(); {
	case hang != nil:
		return hang
	case unsound != nil:
		return unsound
	case g.node.disk.State().Full:
		return errors.New("its disk is full")
	case !trusted:
		return errClockDoubted
	default:
		return nil
	}
}

// reluctant says why another member had better lead, or is nil.
func (g *group) reluctant() error {
	switch leaving := g.seatOf(g.replicaID).Leaving; {
	case g.node.stopping.Load():
		return errors.New("it is stopping")
	case leaving && g.isDefault():
		return errors.New("it is leaving the cluster")
	case leaving:
		return errors.New("it is leaving the group")
	case g.node.disk.State().Low:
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
