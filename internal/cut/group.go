package cut

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/lockstep/lockstep/ingress"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/compaction"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/replica"
)

// Group is a member's replica.
type Group struct {
	Outline   catalog.Outline
	ClusterID string
	// Life ends when the replica is retired.
	Life context.Context
	// Skip is what the replica was told to leave out.
	Skip []uint64

	Raft      *raft.Group
	Replica   *replica.Replica
	Ingress   *ingress.Ingress
	Compactor *compaction.Compactor
}

// held is a group in one cut.
type held struct {
	Group

	release func()
	before  replica.Progress // no later than the hold
	// resume is nil unless it was paused, and pausedAt is the index that it had then applied.
	resume   context.CancelFunc
	pausedAt uint64
	last     uint64 // the cut's index; 0 until it is confirmed
}

// catchUp returns the replica's progress once that has all that was committed before the call.
func (g *held) catchUp(ctx context.Context) (replica.Progress, error) {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	defer context.AfterFunc(g.Life, cancel)()
	err := g.Raft.CatchUp(ctx)
	at := g.Replica.Progress()
	if err != nil || at.ClusterID != g.ClusterID {
		return at, errors.New("it has not caught up with a leader")
	}
	return at, g.Replica.Unsettled()
}

// hold catches up first, so that a group in trouble fails the cut before any is paused.
func (g *held) hold(ctx context.Context) (err error) {
	if g.before, err = g.catchUp(ctx); err != nil {
		return err
	}
	release, err := g.Compactor.Hold()
	if err == nil {
		g.release = release
	}
	return err
}

func (g *held) pause(ctx context.Context) error {
	ctx, g.resume = context.WithTimeout(ctx, pauseLease)
	if g.Ingress.Pause(ctx) != nil {
		return errors.New("its entries in flight were not applied in time")
	}
	g.pausedAt = g.Replica.Progress().Index
	return nil
}

func (g *held) confirm(ctx context.Context, answer *Answer) error {
	// Read first, the snapshot can be ahead of the replica's index only by entries that are Raft's own.
	extent, err := g.Raft.Stored.Extent()
	if err != nil {
		return err
	}
	at, err := g.catchUp(ctx)
	if g.resume != nil {
		g.resume()
	}
	switch {
	case err != nil:
		return err
	case g.resume != nil && at.Index != g.pausedAt:
		return errors.New("its log went on while it was paused, as it does when the leader changes")
	case !g.replayable(at):
		return errors.New("its state was repaired meanwhile")
	}
	if g.last = max(at.Index, extent.Snapshot); g.Outline.ID == catalog.DefaultID {
		answer.Catalog = at.Catalog
	}
	return nil
}

// replayable reports whether the held snapshot and log give the state at a later progress.
// A panic comes again in a replay, but healing and skipping do not.
func (g *held) replayable(at replica.Progress) bool {
	skipped := slices.ContainsFunc(g.Skip, func(position uint64) bool { return position > g.before.Position && position <= at.Position })
	return !skipped && at.Repairs-at.LeftOut == g.before.Repairs-g.before.LeftOut
}

func (g *held) copy(out io.Writer) error {
	return history.WritePart(out, g.Raft.Stored, g.last, g.release)
}
