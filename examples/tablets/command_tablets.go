package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

func tabletCommands() []*cobra.Command {
	return []*cobra.Command{
		command("tablets TABLE", "List a table's tablets, and where they are", func(ctx context.Context, in invocation) error {
			return printTablets(ctx, in.out, in.db, in.args[0])
		}),
		command("split TABLE KEY", "Make a tablet start at KEY", func(ctx context.Context, in invocation) error {
			return in.confirm(in.db.Split(ctx, in.args[0], in.args[1]), "Table", "has a tablet that starts at "+quote(in.args[1]))
		}),
		command("merge TABLE KEY", "Join the tablet that starts at KEY to the one before", func(ctx context.Context, in invocation) error {
			return in.confirm(in.db.Merge(ctx, in.args[0], in.args[1]), "Table", "has no tablet that starts at "+quote(in.args[1]))
		}),
	}
}

// printTablets shows the tablets even to a caller who may not ask where they are, and then fails.
func printTablets(ctx context.Context, out io.Writer, db *store.DB, table string) error {
	tablets, err := db.Tablets(ctx, table)
	if err != nil {
		return err
	}
	groups, unplaced := listGroups(ctx, db)
	if unplaced != nil {
		unplaced = fmt.Errorf("the tablets' members are not known: %w", unplaced)
	}
	lines := [][]string{{"GROUP", "KEYS", "ROWS", "SIZE", "LEADER", "MEMBERS", "DOING"}}
	for _, tablet := range tablets {
		var group client.GroupInfo
		if i := slices.IndexFunc(groups, func(g client.GroupInfo) bool { return g.Name == tablet.ID.Group() }); i >= 0 {
			group = groups[i]
		}
		lines = append(lines, []string{
			tablet.ID.Group(), fmt.Sprint(tablet.Range), fmt.Sprint(tablet.Rows), formatSize(tablet.Bytes),
			formatMembers(group.Leader), formatMembers(group.Voters...), activity(tablet.Move, group),
		})
	}
	return cmp.Or(printColumns(out, lines), unplaced)
}

func listGroups(ctx context.Context, db *store.DB) ([]client.GroupInfo, error) {
	session, err := db.Client(ctx)
	if err != nil {
		return nil, err
	}
	return session.Admin().Groups(ctx)
}

func activity(move schema.Move, group client.GroupInfo) string {
	var doing []string
	if move.Merge {
		doing = append(doing, "merging: "+string(move.Step))
	} else if move.ID != 0 {
		doing = append(doing, "splitting: "+string(move.Step))
	}
	if len(group.Joining) > 0 {
		doing = append(doing, "moving to "+formatMembers(group.Joining...))
	}
	if len(group.Leaving) > 0 {
		doing = append(doing, "leaving "+formatMembers(group.Leaving...))
	}
	return cmp.Or(strings.Join(doing, "; "), "-")
}

func formatMembers(ids ...uint64) string {
	var names []string
	for _, id := range ids {
		if id != 0 {
			names = append(names, fmt.Sprint(id))
		}
	}
	return cmp.Or(strings.Join(names, ","), "-")
}
