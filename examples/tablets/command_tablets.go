package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

var errUnplaced = errors.New("the tablets' leaders and members are not known")

func tabletCommands() []*cobra.Command {
	return []*cobra.Command{
		command("tablets TABLE", "List a table's tablets, and where they are", listTablets),
		command("split TABLE KEY", "Make a tablet start at KEY", splitTablet),
		command("merge TABLE KEY", "Join the tablet that starts at KEY to the one before", mergeTablet),
	}
}

func listTablets(ctx context.Context, in invocation) error {
	err := printTablets(ctx, in.out, in.db, in.args[0])
	if errors.Is(err, errUnplaced) && ctx.Err() == nil { // refused, since anything else is retried until ctx ends
		in.note("Note: %v. Under TLS, they need an admin's certificate.", err)
		return nil
	}
	return err
}

func splitTablet(ctx context.Context, in invocation) error {
	table, key := in.args[0], in.args[1]
	if err := checkSplitLasts(ctx, in.db, table, key); err != nil {
		return err
	}
	split, err := in.db.SetBoundary(ctx, table, key, true)
	if !split {
		return in.confirm(err, "Table", "already has a tablet that starts at "+quote(key)+", so nothing is split")
	}
	return in.confirm(err, "Table", "is split at "+quote(key))
}

// checkSplitLasts refuses a split that the coordinator would undo at once.
func checkSplitLasts(ctx context.Context, db *store.DB, name, key string) error {
	listing, err := db.Describe(ctx, name)
	if err != nil || listing.Tables[0].MergeSize == 0 {
		return err
	}
	table := &listing.Tables[0]
	tablets, err := db.Tablets(ctx, name)
	for _, tablet := range tablets {
		if at := schema.Key(key); tablet.Start < at && (tablet.End == "" || at < tablet.End) && tablet.Bytes < table.MergeSize {
			return fmt.Errorf("the halves would be merged again at once, since the tablet has %s and the merge size is %s: first run 'alter-table %s --merge-size 0'",
				formatSize(tablet.Bytes), formatSize(table.MergeSize), table.Name)
		}
	}
	return err
}

func mergeTablet(ctx context.Context, in invocation) error {
	merged, err := in.db.SetBoundary(ctx, in.args[0], in.args[1], false)
	if !merged {
		return in.confirm(err, "Table", "has no tablet that starts at "+quote(in.args[1])+", so nothing is merged")
	}
	return in.confirm(err, "Table", "is merged at "+quote(in.args[1]))
}

// printTablets shows the tablets even to a caller who may not ask where they are, and then returns errUnplaced.
func printTablets(ctx context.Context, out io.Writer, db *store.DB, table string) error {
	tablets, err := db.Tablets(ctx, table)
	if err != nil {
		return err
	}
	groups, unplaced := listGroups(ctx, db)
	if unplaced != nil {
		unplaced = fmt.Errorf("%w: %w", errUnplaced, unplaced)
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
