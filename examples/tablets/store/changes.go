package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// CreateType makes a named type. If the same one exists it succeeds, and created is false.
func (db *DB) CreateType(ctx context.Context, name string, labels ...string) (created bool, err error) {
	return db.change(ctx, schema.Command{CreateType: &schema.Type{Name: name, Labels: labels}})
}

// ExtendType adds labels to a type, and returns once every table that uses it takes them.
func (db *DB) ExtendType(ctx context.Context, name string, labels ...string) error {
	_, err := db.change(ctx, schema.Command{ExtendType: &schema.Type{Name: name, Labels: labels}})
	return err
}

// DropType removes a type that no table uses.
func (db *DB) DropType(ctx context.Context, name string) error {
	_, err := db.change(ctx, schema.Command{DropType: &name})
	return err
}

// CreateTable makes a table, and returns once it serves. If the same one exists it succeeds, and created is false.
func (db *DB) CreateTable(ctx context.Context, def schema.Definition) (created bool, err error) {
	return db.change(ctx, schema.Command{CreateTable: &def})
}

// AlterTable changes a table, and returns once no tablet serves a request under the old schema,
// other than a [Stale] read from a replica that is behind.
func (db *DB) AlterTable(ctx context.Context, change schema.Alteration) error {
	_, err := db.change(ctx, schema.Command{AlterTable: &change})
	return err
}

// DropTable removes a table and its rows, and returns once no tablet serves it.
func (db *DB) DropTable(ctx context.Context, name string) error {
	_, err := db.change(ctx, schema.Command{DropTable: &name})
	return err
}

// Split makes key the first of a tablet, whatever the sizes, and returns when that is done.
// Small tablets are soon merged again, unless the table's MergeSize is 0.
func (db *DB) Split(ctx context.Context, table, key string) error {
	_, err := db.change(ctx, schema.Command{Split: &schema.Boundary{Table: table, Key: schema.Key(key)}})
	return err
}

// Merge joins the tablet that starts at key, if one does, to the one before it, and returns when that is done.
func (db *DB) Merge(ctx context.Context, table, key string) error {
	_, err := db.change(ctx, schema.Command{Merge: &schema.Boundary{Table: table, Key: schema.Key(key)}})
	return err
}

// change has the catalog record a command, and waits for its effects. If ctx ends during the wait, they still follow.
func (db *DB) change(ctx context.Context, command schema.Command) (changed bool, err error) {
	receipt, err := db.record(ctx, command)
	if err != nil {
		return false, err
	}
	for _, goal := range receipt.Pending {
		if err := db.await(ctx, goal); err != nil {
			return false, fmt.Errorf("%w: the change is recorded and will be carried out, but waiting for it failed: %w", client.ErrOutcomeUnknown, err)
		}
	}
	return !receipt.Unchanged, nil
}

func (db *DB) record(ctx context.Context, command schema.Command) (receipt schema.Receipt, err error) {
	msg, err := json.Marshal(command)
	for pause := backoff(0); err == nil; {
		session, failure := db.Client(ctx)
		if failure != nil {
			return receipt, failure
		}
		reply, failure := session.Call(ctx, msg)
		if failure == nil {
			err = json.Unmarshal(reply, &receipt)
			return receipt, err
		}
		if service.CodeOf(failure) != schema.CodeBusy {
			return receipt, failure
		}
		err = pause.wait(ctx, failure)
	}
	return receipt, err
}

// await waits for a goal. Its error is no [client.ErrNotSent], since it follows a command that was.
func (db *DB) await(ctx context.Context, goal schema.Goal) error {
	trouble := ""
	for pause := backoff(0); ; {
		listing, err := db.Describe(ctx, goal.Name)
		switch {
		case service.CodeOf(err) == schema.CodeNotFound, err == nil && goal.ReachedBy(&listing.Tables[0]):
			return nil
		case ctx.Err() != nil && trouble != "":
			return fmt.Errorf("%w (table %s: %s)", context.Cause(ctx), goal.Name, trouble)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return fmt.Errorf("table %s: %s", goal.Name, err.Error())
		}
		trouble = listing.Tables[0].Trouble
		pause.sleep(ctx)
	}
}
