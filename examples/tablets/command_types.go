package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/tablets/schema"
)

func typeCommands() []*cobra.Command {
	return []*cobra.Command{
		command("create-type TYPE LABEL...", "Create a named type, whose values are these labels", func(ctx context.Context, in invocation) error {
			created, err := in.db.CreateType(ctx, in.args[0], words(in.args[1:])...)
			return in.confirm(err, "Type", creation(created))
		}),
		command("extend-type TYPE LABEL...", "Add labels to a named type", func(ctx context.Context, in invocation) error {
			return in.confirm(in.db.ExtendType(ctx, in.args[0], words(in.args[1:])...), "Type", "is extended")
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

// confirm says what has become of the type or table in the first argument, unless there is an error.
func (in invocation) confirm(err error, what, outcome string) error {
	if err == nil {
		_, err = fmt.Fprintf(in.out, "%s %s %s.\n", what, schema.Fold(in.args[0]), outcome)
	}
	return err
}

func creation(created bool) string {
	if created {
		return "is created"
	}
	return "exists already, just so"
}
