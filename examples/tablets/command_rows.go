package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

func rowCommands() []*cobra.Command {
	return []*cobra.Command{
		command("put TABLE KEY [COLUMN=VALUE...]", "Store a row, in place of any that is there", put),
		command("delete TABLE KEY", "Delete a row", deleteRow),
		getCommand(),
		casCommand(),
		scanCommand(),
	}
}

func put(ctx context.Context, in invocation) error {
	row, err := in.row(ctx, in.args[2:])
	if err != nil {
		return err
	}
	return in.confirm(in.db.Put(ctx, in.args[0], in.args[1], row), "Table", "has stored "+quote(in.args[1]))
}

func deleteRow(ctx context.Context, in invocation) error {
	found, err := in.db.Delete(ctx, in.args[0], in.args[1])
	if !found {
		return in.confirm(err, "Table", "had no row "+quote(in.args[1]))
	}
	return in.confirm(err, "Table", "has deleted "+quote(in.args[1]))
}

func getCommand() *cobra.Command {
	var options []store.ReadOption
	cmd := command("get TABLE KEY", "Show a row", func(ctx context.Context, in invocation) error {
		row, err := in.db.Get(ctx, in.args[0], in.args[1], options...)
		if err != nil {
			return err
		}
		if row == nil {
			return unmetError(fmt.Sprintf("NOT_FOUND: table %s has no row %q", schema.Fold(in.args[0]), in.args[1]))
		}
		_, err = fmt.Fprintln(in.out, formatRow(in.args[1], row))
		return err
	})
	return withStale(cmd, &options)
}

func casCommand() *cobra.Command {
	var (
		expected       []string
		absent, remove bool
	)
	cmd := command("cas TABLE KEY [COLUMN=VALUE...]", "Store or delete a row, if what is there is as expected",
		func(ctx context.Context, in invocation) (err error) {
			var old, next schema.Row
			if !absent {
				old, err = in.row(ctx, expected)
			}
			if !remove && err == nil {
				next, err = in.row(ctx, in.args[2:])
			}
			if err != nil {
				return err
			}
			swapped, err := in.db.CompareAndSet(ctx, in.args[0], in.args[1], old, next)
			switch {
			case swapped || !applied(err):
				return in.confirm(err, "Table", "has swapped "+quote(in.args[1]))
			case absent:
				return unmetError(fmt.Sprintf("MISMATCH: the row %q exists, so nothing has changed", in.args[1]))
			default:
				return unmetError(fmt.Sprintf("MISMATCH: the key %q does not hold what was expected, in every column, so nothing has changed", in.args[1]))
			}
		})
	cmd.Flags().StringArrayVar(&expected, "if", nil, "expect `COLUMN=VALUE`; give one for each column that the row has")
	cmd.Flags().BoolVar(&absent, "if-absent", false, "expect no row")
	cmd.Flags().BoolVar(&remove, "delete", false, "delete the row")
	cmd.MarkFlagsMutuallyExclusive("if", "if-absent")
	cmd.Args = cobra.MatchAll(cmd.Args, func(_ *cobra.Command, args []string) error {
		if absent == (len(expected) > 0) {
			return errors.New("say what you expect: either --if COLUMN=VALUE for each column of the row, or --if-absent for no row")
		}
		if remove == (len(args) > 2) {
			return errors.New("give either the new row's values or --delete")
		}
		return nil
	})
	return cmd
}

func scanCommand() *cobra.Command {
	var (
		start, end string
		limit      uint32
		options    []store.ReadOption
	)
	cmd := command("scan TABLE", "Show rows in order of key", func(ctx context.Context, in invocation) error {
		if limit > 0 {
			options = append(options, store.PageRows(int(limit)))
		}
		out, shown := bufio.NewWriter(in.out), uint64(0)
		for entry, err := range in.db.Scan(ctx, in.args[0], start, end, options...) {
			if err == nil {
				_, err = fmt.Fprintln(out, formatRow(entry.Key, entry.Row))
			}
			if shown++; err != nil || shown == uint64(limit) {
				return cmp.Or(err, out.Flush())
			}
		}
		return out.Flush()
	})
	cmd.Flags().StringVar(&start, "from", "", "start at this `key`")
	cmd.Flags().StringVar(&end, "to", "", "stop before this `key`")
	cmd.Flags().Uint32Var(&limit, "limit", 0, "show at most this many `rows` (default all)")
	return withStale(cmd, &options)
}

// withStale adds the flag that chooses a read's options.
func withStale(cmd *cobra.Command, options *[]store.ReadOption) *cobra.Command {
	stale := cmd.Flags().Bool("stale", false, "let any replica answer, though it may lack recent writes")
	cmd.PreRun = func(*cobra.Command, []string) {
		if *stale {
			*options = append(*options, store.Stale())
		}
	}
	return cmd
}

// row reads values for the table in the first argument, and refuses a key that looks like one of them.
func (in invocation) row(ctx context.Context, values []string) (schema.Row, error) {
	listing, err := in.db.Describe(ctx, in.args[0])
	if err != nil {
		return nil, err
	}
	codec := listing.Codec(&listing.Tables[0])
	if name, _, found := strings.Cut(in.args[1], "="); found && !in.exactKey {
		if column, err := codec.Column(name); err == nil {
			return nil, fmt.Errorf("KEY seems to be missing, since %.80q is a value for column %s: if it is the key, put -- before it, after any flags", in.args[1], column.Name)
		}
	}
	return parseRow(codec, values)
}
