package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// CreateType makes a named type. If the same one exists it succeeds, and created is false.
func (db *DB) CreateType(ctx context.Context, name string, labels ...string) (created bool, err error) {
	return db.change(ctx, schema.Command{CreateType: &schema.Type{Name: name, Labels: labels}})
}

// ExtendType adds those labels that a type lacks, and returns once every table that uses it takes them all.
// If it lacks none, extended is false.
func (db *DB) ExtendType(ctx context.Context, name string, labels ...string) (extended bool, err error) {
	for {
		extended, err = db.change(ctx, schema.Command{ExtendType: &schema.Type{Name: name, Labels: labels}})
		if code := service.CodeOf(err); code != schema.CodeExists && code != schema.CodeLimit {
			return extended, err
		}
		// The catalog refuses a label that it has, and must go on doing so for stored logs to replay.
		listing, failure := db.List(ctx)
		if failure != nil {
			return false, failure
		}
		present := listing.Labels(schema.Fold(name))
		missing := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return slices.Contains(present, schema.Fold(label)) })
		switch len(missing) {
		case len(labels):
			return false, err
		case 0:
			return false, db.awaitUsers(ctx, &listing, schema.Fold(name))
		}
		labels = missing
	}
}

// awaitUsers waits for the tables that use a type, since whoever extended it may still be waiting too.
func (db *DB) awaitUsers(ctx context.Context, listing *schema.Listing, typeName string) error {
	var goals []schema.Goal
	for _, table := range listing.Tables {
		if slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.Type == typeName }) {
			goals = append(goals, schema.Goal{Name: table.Name, Table: table.ID, Version: table.Version})
		}
	}
	return db.awaitAll(ctx, goals)
}

// DropType removes a type that no table uses.
func (db *DB) DropType(ctx context.Context, name string) error {
	_, err := db.change(ctx, schema.Command{DropType: &name})
	return err
}

// CreateTable makes a table, and returns once it serves. If the same one exists it succeeds, and created is false.
func (db *DB) CreateTable(ctx context.Context, def schema.Definition) (created bool, err error) {
	created, err = db.change(ctx, schema.Command{CreateTable: &def})
	if service.CodeOf(err) != schema.CodeExists {
		return created, err
	}
	// The detail is added here because the catalog's replies must stay the same for stored logs to replay.
	if listing, failure := db.Describe(ctx, def.Name); failure == nil {
		if detail := otherSettings(&listing.Tables[0], def); detail != "" {
			err = fmt.Errorf("%w: %s", err, detail)
		}
	}
	return false, err
}

// otherSettings says how a table differs from a definition, if their columns are the same.
func otherSettings(table *schema.Table, def schema.Definition) string {
	sameColumn := func(a, b schema.Column) bool { return a.Name == schema.Fold(b.Name) && a.Type == schema.Fold(b.Type) }
	replicas := cmp.Or(def.Replicas, schema.DefaultReplicas)
	wanted, err := schema.DefaultSettings().With(def.Options, replicas)
	if err != nil || !slices.EqualFunc(table.Columns, def.Columns, sameColumn) {
		return ""
	}
	var differences []string
	compare := func(format string, has, wants int64) {
		if has != wants {
			differences = append(differences, fmt.Sprintf(format, has, wants))
		}
	}
	compare("it has %d replicas, not %d", int64(table.Replicas), int64(replicas))
	compare("its ReplSize is %d, not %d", int64(table.ReplSize), int64(wanted.ReplSize))
	compare("its split size is %d bytes, not %d", table.SplitSize, wanted.SplitSize)
	compare("its merge size is %d bytes, not %d", table.MergeSize, wanted.MergeSize)
	return strings.Join(differences, "; ")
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
	_, err := db.SetBoundary(ctx, table, key, true)
	return err
}

// Merge joins the tablet that starts at key, if one does, to the one before it, and returns when that is done.
func (db *DB) Merge(ctx context.Context, table, key string) error {
	_, err := db.SetBoundary(ctx, table, key, false)
	return err
}

// SetBoundary is [DB.Split] if wanted, and otherwise [DB.Merge]. It also reports whether there was anything to do.
func (db *DB) SetBoundary(ctx context.Context, table, key string, wanted bool) (changed bool, err error) {
	at := &schema.Boundary{Table: table, Key: schema.Key(key)}
	if wanted {
		return db.change(ctx, schema.Command{Split: at})
	}
	return db.change(ctx, schema.Command{Merge: at})
}

// change has the catalog record a command, and waits for its effects. If ctx ends during the wait, they still follow.
func (db *DB) change(ctx context.Context, command schema.Command) (changed bool, err error) {
	receipt, err := db.record(ctx, command)
	if err != nil {
		return false, err
	}
	if err := db.awaitAll(ctx, receipt.Pending); err != nil {
		return false, err
	}
	return !receipt.Unchanged, nil
}

func (db *DB) awaitAll(ctx context.Context, goals []schema.Goal) error {
	for _, goal := range goals {
		if err := db.await(ctx, goal); err != nil {
			return fmt.Errorf("%w: the change is recorded and will be carried out, but waiting for it failed: %w", client.ErrOutcomeUnknown, err)
		}
	}
	return nil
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
