package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// ErrForgotten is the cause of a [client.ErrOutcomeUnknown] when a write's session ended before its reply
// came, and so many other writers have been since that its tablet cannot tell whether it was applied.
var ErrForgotten = errors.New("the tablet no longer remembers whether it applied the write")

// Put stores a row under key, in place of any that is there. A nil row is no row, and is refused.
func (db *DB) Put(ctx context.Context, table, key string, row schema.Row) error {
	if row == nil {
		return service.Errorf(schema.CodeInvalid, "the row is nil, which means no row: use Delete, or schema.Row{} for a row with no values")
	}
	_, err := db.write(ctx, table, &write{key: key, next: row})
	return err
}

// Delete removes the row under key, and reports whether there was one.
func (db *DB) Delete(ctx context.Context, table, key string) (found bool, err error) {
	w := write{key: key}
	answered, err := db.write(ctx, table, &w)
	return answered && w.outcome == protocol.WasPresent, err
}

// CompareAndSet stores next under key if what is there equals old in every column, and reports whether it did.
// A nil row is no row: a nil old asks that the key be free, and a nil next deletes.
func (db *DB) CompareAndSet(ctx context.Context, table, key string, old, next schema.Row) (swapped bool, err error) {
	w := write{key: key, conditional: true, old: old, next: next}
	answered, err := db.write(ctx, table, &w)
	return answered && w.outcome != protocol.Mismatch, err
}

// write is one write, through all its attempts.
type write struct {
	key         string
	conditional bool
	old, next   schema.Row

	writer *writer
	// inDoubt means that an attempt went unanswered. From then on only the tablet's memory can settle the outcome.
	inDoubt bool
	table   uint64 // the ID of the last attempt's
	outcome protocol.Outcome
	// shortfall is the ErrCommitted that came with the outcome, if any.
	shortfall error
}

// write reports whether w has its outcome, which it may have even with an error.
func (db *DB) write(ctx context.Context, table string, w *write) (answered bool, err error) {
	if err := schema.CheckKey(w.key); err != nil {
		return false, err
	}
	w.writer = db.writers.take()
	defer db.writers.give(w.writer)
	err = db.route(ctx, table, w.key, func(v *view, tablet *client.Client) error { return db.send(ctx, v, tablet, w) })
	switch {
	case err == nil:
		return true, w.shortfall
	case !w.inDoubt || errors.Is(err, client.ErrOutcomeUnknown):
		return false, err
	case ctx.Err() != nil:
		return false, fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, context.Cause(ctx))
	default: // err is not wrapped, since it speaks of the last attempt only
		return false, fmt.Errorf("%w: a session ended under the write, and then: %s", client.ErrOutcomeUnknown, err.Error())
	}
}

func (db *DB) send(ctx context.Context, v *view, tablet *client.Client, w *write) (err error) {
	if w.inDoubt && v.ID != w.table { // the memory of it has gone with the table
		return service.Errorf(schema.CodeNotFound, "table %s was dropped, and another took its name", v.Name)
	}
	w.table = v.ID
	msg := protocol.Write{Version: v.Version, Key: w.key, Conditional: w.conditional}
	if msg.Old, err = encode(v, w.old); err != nil {
		return err
	}
	if msg.New, err = encode(v, w.next); err != nil {
		return err
	}
	for {
		msg.Writer, msg.Sequence = w.writer.id, w.writer.sequence
		buffer := make([]byte, 0, 48+len(msg.Key)+len(msg.Old.Row)+len(msg.New.Row))
		reply, err := tablet.Call(ctx, msg.Append(buffer), v.durability...)
		if rejection, rejected := errors.AsType[*service.Error](err); rejected {
			return rejection
		}
		if err != nil && !errors.Is(err, client.ErrCommitted) {
			w.inDoubt = w.inDoubt || errors.Is(err, client.ErrOutcomeUnknown)
			return err
		}
		result, malformed := protocol.ParseResult(reply)
		switch {
		case malformed != nil:
			w.inDoubt = true
			return malformed
		case result.Outcome != protocol.Untimely:
			w.outcome, w.shortfall = result.Outcome, err
			return nil
		case w.inDoubt:
			return fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, ErrForgotten)
		}
		db.writers.renew(w.writer, result.Now)
	}
}

func encode(v *view, row schema.Row) (protocol.Slot, error) {
	if row == nil {
		return protocol.Slot{}, nil
	}
	encoded, err := v.codec.Encode(row)
	return protocol.Slot{Present: true, Row: encoded}, err
}
