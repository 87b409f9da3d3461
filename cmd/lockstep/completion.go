package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/printable"
)

const completionTimeout = 2 * time.Second

// glance returns the status for a completion. With no quick answer it is empty.
func (t *tool) glance(cmd *cobra.Command) (cluster admin.Cluster) {
	if command.ReadVariables(cmd.Flags()) != nil {
		return cluster
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	c, err := t.connect(func(string) { cancel() })
	if err != nil {
		return cluster
	}
	defer c.Close()
	cluster, _ = c.Status(ctx) // with no answer there is nothing to offer
	return cluster
}

// completeMember offers the cluster's ids for a first argument.
func (t *tool) completeMember(cmd *cobra.Command, args []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, row := range t.glance(cmd).Members {
			ids = append(ids, cobra.CompletionWithDesc(fmt.Sprint(row.ID), printable.Text(row.Role+" at "+row.Address)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// completeGroup offers the cluster's groups for a first argument.
func (t *tool) completeGroup(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, group := range t.glance(cmd).Groups {
			names = append(names, printable.Text(group.Name))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
