package raft

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lni/dragonboat/v4"
	"github.com/lni/dragonboat/v4/client"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/internal/signal"
)

const (
	// proposalTimeout is a backstop. Dropped proposals and lost leadership are
	// reported at once, and a slow service must not look like either.
	proposalTimeout = time.Minute
	// readTimeout is short because a read's messages are not resent if lost.
	readTimeout     = time.Second
	minReadPause    = 2 * time.Millisecond
	maxReadPause    = 50 * time.Millisecond
	snapshotTimeout = 24 * time.Hour
	// snapshotPatience bounds the asking again for a snapshot that is put off.
	snapshotPatience = 2 * time.Second
)

// Group is this member's replica of one Raft log.
type Group struct {
	Stored *Stored

	engine  *dragonboat.NodeHost
	halted  context.Context
	id      uint64
	session *client.Session

	maySendSnapshot func() bool
	stopped         atomic.Bool
	// lastToLeave is a replica whose removal leaves one voter. It is told of no more commits, or it
	// would stop at its removal, which the leader may yet forget in a crash and need its vote for.
	lastToLeave atomic.Uint64
	// ownRemoval is the index of the entry that removes this replica, or 0.
	ownRemoval atomic.Uint64

	backlog       backlog
	saving        saving
	followers     followers
	leaderChanged signal.Signal
}

// LeaderChanged is notified when the leader or the term may have changed.
func (g *Group) LeaderChanged() <-chan struct{} { return g.leaderChanged }

// Leader returns the replica that this one believes to lead, or 0, and the term.
func (g *Group) Leader() (replicaID, term uint64) {
	replicaID, term, _, _ = g.engine.GetLeaderID(g.id) // both are 0 if it fails
	return replicaID, term
}

// Outcome is for [Proposal.Finish].
type Outcome = dragonboat.RequestResult

// Proposal is an entry on its way through the log.
type Proposal struct{ request *dragonboat.RequestState }

// Propose copies an entry towards the log. Around a change of leader it may be
// forwarded, dropped or overtaken by a later one.
func (g *Group) Propose(entry []byte) (Proposal, error) {
	request, err := g.engine.Propose(g.session, entry, proposalTimeout)
	return Proposal{request}, err
}

// Done yields the outcome once.
func (p Proposal) Done() <-chan Outcome { return p.request.ResultC() }

// Finish returns nil if this replica has applied and accepted the entry.
// After an error it may still be applied, or may have been.
func (p Proposal) Finish(outcome Outcome) error {
	defer p.request.Release()
	if outcome.Completed() && outcome.GetResult().Value != acceptedValue {
		return errors.New("the entry was fenced off")
	}
	return outcomeError(outcome)
}

func outcomeError(outcome Outcome) error {
	switch {
	case outcome.Completed():
		return nil
	case outcome.Timeout():
		return dragonboat.ErrTimeout
	case outcome.Terminated():
		return dragonboat.ErrShardClosed
	case outcome.Aborted():
		return dragonboat.ErrAborted
	case outcome.Rejected():
		return dragonboat.ErrRejected
	default:
		return dragonboat.ErrShardNotReady
	}
}

func await(ctx context.Context, request *dragonboat.RequestState, err error) error {
	if err != nil {
		return err
	}
	select {
	case outcome := <-request.ResultC():
		request.Release()
		return outcomeError(outcome)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// CatchUp waits until this replica has applied all that was committed before the call.
func (g *Group) CatchUp(ctx context.Context) error {
	for pause := minReadPause; ; pause = min(pause+pause/4, maxReadPause) {
		request, err := g.engine.ReadIndex(g.id, readTimeout)
		if await(ctx, request, err) == nil {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Snapshot saves the state machine, and then removes the log up to compactTo,
// which is 0 or below the last index applied. If it fails the log is kept.
// With keepLast the snapshot before and the log since stay too, for [Stored.Earliest].
func (g *Group) Snapshot(compactTo uint64, keepLast bool) error {
	var kept uint64
	if keepLast {
		extent, err := g.Stored.Extent()
		if err != nil {
			return err
		}
		kept, compactTo = extent.Snapshot, min(compactTo, extent.Snapshot)
		g.Stored.keep(kept)
	}
	err := g.requestSnapshot(dragonboat.SnapshotOption{OverrideCompactionOverhead: compactTo > 0, CompactionIndex: compactTo})
	// With no new entry dragonboat does not try again, so the last failure stands.
	if cause := g.saving.failure.Load(); cause != nil {
		return *cause
	}
	if err != nil && !errors.Is(err, dragonboat.ErrRejected) { // rejected: nothing new since the last
		return fmt.Errorf("snapshot: %w", err)
	}
	if err == nil && compactTo > 0 {
		g.Stored.dropKept(kept)
	}
	return nil
}

// requestSnapshot asks again if dragonboat takes the request for a repeat of the last one, as it does
// just after an entry or a snapshot: it reports either as done before it has noted that itself.
func (g *Group) requestSnapshot(option dragonboat.SnapshotOption) error {
	applied, lastFailure := g.saving.applied.Load(), g.saving.failure.Load()
	for began, pause := time.Now(), time.Duration(0); time.Since(began) < snapshotPatience; pause = 2*pause + time.Millisecond {
		time.Sleep(pause)
		hopeless := (pause > 0 || lastFailure != nil) && nudge(g.halted, g.engine, g.id) != nil // as without a leader
		request, err := g.engine.RequestSnapshot(g.id, option, snapshotTimeout)
		err = await(g.halted, request, err)
		if stored, _ := g.Stored.Extent(); !errors.Is(err, dragonboat.ErrRejected) || stored.Snapshot >= applied || g.saving.failure.Load() != lastFailure {
			return err
		} else if hopeless {
			break
		}
	}
	return errors.New("the request was put off")
}

// nudge tries to apply one more entry, since dragonboat never takes two snapshots at one
// index, even if the first failed. The entry belongs to no epoch, so it changes nothing.
func nudge(ctx context.Context, engine *dragonboat.NodeHost, groupID uint64) error {
	request, err := engine.Propose(engine.GetNoOPSession(groupID), wire.NewEntryBuilder().Finish(), readTimeout)
	return await(ctx, request, err)
}

// OfferLeadership asks another replica to take over. It often does not work
// unless that one has applied everything, so check Leader and ask again.
func (g *Group) OfferLeadership(replicaID uint64) {
	_ = g.engine.RequestLeaderTransfer(g.id, replicaID) // nil would not mean success either
}
