package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func typeCommands() []*cobra.Command {
	return []*cobra.Command{
		labelCommand("create-type TYPE LABEL...", "Create a named type, whose values are these labels", func(ctx context.Context, in invocation) error {
			created, err := in.db.CreateType(ctx, in.args[0], splitLabels(in.args[1:])...)
			return in.confirm(err, "Type", creation(created))
		}),
		labelCommand("extend-type TYPE LABEL...", "Add labels to a named type", func(ctx context.Context, in invocation) error {
			extended, err := in.db.ExtendType(ctx, in.args[0], splitLabels(in.args[1:])...)
			if !extended {
				return in.confirm(err, "Type", "has those labels already")
			}
			return in.confirm(err, "Type", "is extended")
		}),
		command("drop-type TYPE", "Drop a named type that no table uses", func(ctx context.Context, in invocation) error {
			return in.confirm(in.db.DropType(ctx, in.args[0]), "Type", "is dropped")
		}),
		command("types", "List the named types", func(ctx context.Context, in invocation) error {
			listing, err := in.db.List(ctx)
			if err != nil {
				return err
			}
			lines := [][]string{{"TYPE", "LABELS"}}
			for _, named := range listing.Types {
				lines = append(lines, []string{named.Name, strings.Join(named.Labels, " ")})
			}
			return printColumns(in.out, lines)
		}),
	}
}

// labelCommand returns a command whose arguments after the first are labels.
func labelCommand(use, short string, run func(context.Context, invocation) error) *cobra.Command {
	cmd := command(use, short, run)
	cmd.Long = short + ".\n\nGive each label as an argument, or several with commas between them. A label has no spaces."
	cmd.Args = cobra.MatchAll(cmd.Args, func(_ *cobra.Command, args []string) error {
		for _, label := range splitLabels(args[1:]) {
			if parts := strings.Fields(label); len(parts) > 1 {
				return fmt.Errorf("the label %.80q has a space: write %.80q for one label, or put commas between several", label, strings.Join(parts, "-"))
			}
		}
		return nil
	})
	return cmd
}

func splitLabels(args []string) (labels []string) {
	for label := range strings.SplitSeq(strings.Join(args, ","), ",") {
		if label = strings.TrimSpace(label); label != "" {
			labels = append(labels, label)
		}
	}
	return labels
}

func creation(created bool) string {
	if created {
		return "is created"
	}
	return "exists already, just so"
}
