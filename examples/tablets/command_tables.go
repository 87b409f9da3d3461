package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// warningTimeout bounds the wait for what only a warning needs.
const warningTimeout = 2 * time.Second

func tableCommands() []*cobra.Command {
	return []*cobra.Command{
		createTableCommand(),
		alterTableCommand(),
		command("drop-table TABLE", "Drop a table and its rows", func(ctx context.Context, in invocation) error {
			return in.confirm(in.db.DropTable(ctx, in.args[0]), "Table", "is dropped")
		}),
		command("tables", "List the tables", listTables),
	}
}

func createTableCommand() *cobra.Command {
	var def schema.Definition
	cmd := command("create-table TABLE COLUMN:TYPE...", "Create a table, with columns of int, float, bool, text, bytes or named types",
		func(ctx context.Context, in invocation) (err error) {
			if def.Columns, err = parseColumns(in.args[1:]); err != nil {
				return err
			}
			def.Name = in.args[0]
			created, err := in.db.CreateTable(ctx, def)
			if err = in.confirm(err, "Table", creation(created)); err == nil {
				in.warnOfTooFewMembers(ctx, def.ReplSize)
			}
			return err
		})
	usage := fmt.Sprintf("how many `members` hold each tablet, from 1 to %d (default %d)", schema.MaxReplicas, schema.DefaultReplicas)
	cmd.Flags().Func("replicas", usage, func(text string) (err error) {
		def.Replicas, err = strconv.Atoi(strings.TrimSpace(text))
		if err != nil || def.Replicas < 1 || def.Replicas > schema.MaxReplicas {
			return fmt.Errorf("write a number from 1 to %d", schema.MaxReplicas)
		}
		return nil
	})
	addOptions(cmd.Flags(), &def.Options)
	return cmd
}

func alterTableCommand() *cobra.Command {
	var change schema.Alteration
	cmd := command("alter-table TABLE", "Add or drop columns, or change ReplSize or the sizes of tablets", func(ctx context.Context, in invocation) error {
		change.Table, change.Drop = in.args[0], words(change.Drop)
		err := in.confirm(in.db.AlterTable(ctx, change), "Table", "is altered")
		if err == nil {
			in.warnOfTooFewMembers(ctx, change.ReplSize)
		}
		return err
	})
	cmd.Flags().Func("add", "add a `COLUMN:TYPE`", func(text string) error {
		columns, err := parseColumns([]string{text})
		change.Add = append(change.Add, columns...)
		return err
	})
	cmd.Flags().StringArrayVar(&change.Drop, "drop", nil, "drop a `COLUMN`, before any is added")
	addOptions(cmd.Flags(), &change.Options)
	cmd.Args = cobra.MatchAll(cmd.Args, func(*cobra.Command, []string) error {
		if !slices.ContainsFunc([]string{"add", "drop", "repl-size", "split-size", "merge-size"}, cmd.Flags().Changed) {
			return errors.New("say what to change, with --add, --drop, --repl-size, --split-size or --merge-size")
		}
		return nil
	})
	return cmd
}

// warnOfTooFewMembers is silent if it cannot tell, as under TLS without an admin's certificate.
func (in invocation) warnOfTooFewMembers(ctx context.Context, replSize *int) {
	if replSize == nil || *replSize <= 1 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, warningTimeout)
	defer cancel()
	listing, err := in.db.Describe(ctx, in.args[0])
	if err != nil {
		return
	}
	groups, err := listGroups(ctx, in.db)
	if err != nil {
		return
	}
	for _, group := range groups {
		if members := len(group.Voters) + len(group.Joining); group.Name == listing.Tables[0].Tablets[0].ID.Group() && members < *replSize {
			in.note("Warning: ReplSize is %d, but the table is on only %d of the cluster's members, so writes will fail. Add members, or lower --repl-size with alter-table.", *replSize, members)
		}
	}
}

func listTables(ctx context.Context, in invocation) error {
	listing, err := in.db.List(ctx)
	if err != nil {
		return err
	}
	lines := [][]string{{"TABLE", "STATE", "VERSION", "REPLICAS", "REPLSIZE", "TABLETS", "SPLIT", "MERGE", "COLUMNS"}}
	var troubles strings.Builder
	for _, table := range listing.Tables {
		var columns []string
		for _, column := range table.Columns {
			columns = append(columns, column.Name+":"+column.Type)
		}
		lines = append(lines, []string{
			table.Name, string(table.State), fmt.Sprint(table.Version), fmt.Sprint(table.Replicas), formatReplSize(&table),
			fmt.Sprint(len(table.Tablets)), formatSize(table.SplitSize), formatSize(table.MergeSize), strings.Join(columns, " "),
		})
		if table.Trouble != "" {
			fmt.Fprintf(&troubles, "Table %s is held up: %q\n", table.Name, table.Trouble)
		}
	}
	if err = printColumns(in.out, lines); err == nil {
		_, err = io.WriteString(in.out, troubles.String())
	}
	return err
}

func formatReplSize(table *schema.Table) string {
	switch number := strconv.Itoa(table.ReplSize); {
	case table.ReplSize == schema.AllReplicas:
		return number + " (all)"
	case table.ReplSize == schema.LiveReplicas:
		return number + " (all live)"
	case table.ReplSize <= table.Replicas/2:
		return number + " (majority)"
	default:
		return number
	}
}

func formatSize(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func printColumns(out io.Writer, lines [][]string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, cells := range lines {
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}
