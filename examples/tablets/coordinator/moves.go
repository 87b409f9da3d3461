package coordinator

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// maxCatchUp is how many chunks of changes are copied before a range is sealed regardless.
// Without it, writers that outrun the copying would put the hand-over off for ever.
const maxCatchUp = 32

// Milestone is a point in a move, between two of its effects.
type Milestone string

// The milestones, in order. A merge has neither Created nor Purged.
const (
	Begun    Milestone = "begun"
	Created  Milestone = "created"
	Offered  Milestone = "offered"
	Expected Milestone = "expected"
	Copying  Milestone = "copying" // after each chunk but the last
	Sealed   Milestone = "sealed"
	Drained  Milestone = "drained"
	Released Milestone = "released"
	Adopted  Milestone = "adopted"
	Mapped   Milestone = "mapped"
	Purged   Milestone = "purged"
)

// mover carries out one step of a move.
//
// The range takes no writes from Sealed, and no reads from Released, until Mapped. Every change of
// ownership is in a tablet's own log and the source gives up before the target begins, so no two
// tablets ever serve a key, whatever the coordinators do.
type mover struct {
	*coordinator
	table  *schema.Table
	layout schema.Layout
	move   schema.Move
}

func (m mover) step(ctx context.Context) (err error) {
	switch m.move.Step {
	case schema.Create:
		err = m.create(ctx)
	case schema.Copy:
		err = m.copy(ctx)
	case schema.HandOver:
		err = m.handOver(ctx)
	case schema.Clean:
		err = m.clean(ctx)
	default:
		err = fmt.Errorf("this binary knows no step %q", m.move.Step)
	}
	if err == nil {
		// The report's own effect ends this job, perhaps before its reply has come. It ends with the session instead.
		err = m.report(context.WithoutCancel(ctx), schema.Report{Table: m.table.ID, Done: &m.move})
	}
	if err == nil && m.move.Step == schema.HandOver && m.move.Merge {
		m.reached(ctx, Mapped)
	}
	return err
}

func (m mover) create(ctx context.Context) error {
	m.reached(ctx, Begun)
	if err := m.createGroup(ctx, m.table, m.move.Target); err != nil {
		return err
	}
	m.reached(ctx, Created)
	_, err := m.client.Group(ctx, m.move.Target.Group()) // so that the source notes no changes during an election
	return err
}

func (m mover) copy(ctx context.Context) error {
	if m.move.Merge {
		m.reached(ctx, Begun)
	}
	if _, err := m.order(ctx, m.move.Source, protocol.Offer); err != nil {
		return err
	}
	m.reached(ctx, Offered)
	progress, err := m.order(ctx, m.move.Target, protocol.Expect)
	if err == nil {
		m.reached(ctx, Expected)
	}
	for err == nil && !progress.Done && !progress.Cursor.Scanned {
		progress, _, err = m.copyChunk(ctx, progress.Cursor)
	}
	return err
}

func (m mover) handOver(ctx context.Context) error {
	progress, err := m.order(ctx, m.move.Target, protocol.Expect)
	for round, caughtUp := 0, false; err == nil && !progress.Done && !caughtUp && round < maxCatchUp; round++ {
		progress, caughtUp, err = m.copyChunk(ctx, progress.Cursor)
	}
	if err != nil {
		return err
	}
	if _, err := m.order(ctx, m.move.Source, protocol.Seal); err != nil {
		return err
	}
	m.reached(ctx, Sealed)
	for !progress.Done {
		if progress, _, err = m.copyChunk(ctx, progress.Cursor); err != nil {
			return err
		}
	}
	m.reached(ctx, Drained)
	if _, err := m.order(ctx, m.move.Source, protocol.Release); err != nil {
		return err
	}
	m.reached(ctx, Released)
	if _, err := m.order(ctx, m.move.Target, protocol.Adopt); err != nil {
		return err
	}
	m.reached(ctx, Adopted)
	return nil
}

func (m mover) clean(ctx context.Context) (err error) {
	m.reached(ctx, Mapped)
	for progress := (protocol.Progress{}); !progress.Done; {
		if progress, err = m.order(ctx, m.move.Source, protocol.Purge); err != nil {
			return err
		}
	}
	m.reached(ctx, Purged)
	return nil
}

// copyChunk passes one chunk from the source to the target.
func (m mover) copyChunk(ctx context.Context, from protocol.Cursor) (progress protocol.Progress, caughtUp bool, err error) {
	source, err := m.client.Group(ctx, m.move.Source.Group())
	if err != nil {
		return progress, false, err
	}
	target, err := m.client.Group(ctx, m.move.Target.Group())
	if err != nil {
		return progress, false, err
	}
	msg, err := source.Query(ctx, protocol.Export{Move: m.move.ID, From: from}.Message())
	if err != nil {
		return progress, false, err
	}
	_, body := protocol.Split(msg)
	chunk, err := protocol.ParseChunk(body)
	if err != nil {
		return progress, false, err
	}
	var options []client.CallOption
	if size := m.table.ReplSize; chunk.Last && (size < 1 || size > m.table.Replicas/2+1) {
		options = append(options, client.WithLiveReplicas()) // these rows were promised more than a majority
	}
	reply, err := target.Call(ctx, msg, options...)
	if errors.Is(err, client.ErrCommitted) {
		err = nil
	}
	if progress, err = progressOf(reply, err); err == nil && !progress.Done {
		m.reached(ctx, Copying)
	}
	return progress, chunk.CaughtUp, err
}

func (m mover) order(ctx context.Context, id schema.TabletID, action protocol.Action) (protocol.Progress, error) {
	return m.tell(ctx, id, protocol.Control{Action: action, Move: m.move.ID, Range: m.move.Range, Layout: m.layout})
}

func (m mover) reached(ctx context.Context, milestone Milestone) {
	for _, observe := range m.observers {
		observe(ctx, m.table.Name, m.move, milestone)
	}
}
