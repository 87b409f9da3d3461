package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/tablets/schema"
)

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
			return in.confirm(err, "Table", creation(created))
		})
	cmd.Flags().IntVar(&def.Replicas, "replicas", schema.DefaultReplicas, "how many members hold each tablet")
	addOptions(cmd.Flags(), &def.Options)
	return cmd
}

func alterTableCommand() *cobra.Command {
	var change schema.Alteration
	cmd := command("alter-table TABLE", "Add or drop columns, or change ReplSize or the sizes of tablets", func(ctx context.Context, in invocation) error {
		change.Table, change.Drop = in.args[0], words(change.Drop)
		return in.confirm(in.db.AlterTable(ctx, change), "Table", "is altered")
	})
	cmd.Flags().Func("add", "add a `COLUMN:TYPE`", func(text string) error {
		columns, err := parseColumns([]string{text})
		change.Add = append(change.Add, columns...)
		return err
	})
	cmd.Flags().StringArrayVar(&change.Drop, "drop", nil, "drop a `COLUMN`, before any is added")
	addOptions(cmd.Flags(), &change.Options)
	cmd.MarkFlagsOneRequired("add", "drop", "repl-size", "split-size", "merge-size")
	return cmd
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
