package main

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/newfile"
	"github.com/lockstep/lockstep/internal/operator"
)

func (t *tool) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Save a running cluster to one new, checksummed file", Args: paths(1, 1),
		Long: "Save all that the cluster has acknowledged to a new file, while it runs. The file takes its name once it has been checked.",
	}
	return t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
		path := cmd.Flags().Arg(0)
		if path == "-" {
			return command.Misuse(errors.New("a backup is checked on disk, so it cannot go to standard output: name a file"))
		}
		if err := newfile.CheckFree(path); err != nil {
			return err
		}
		saved, err := c.Backup(ctx, path, t.written)
		if err != nil {
			return err
		}
		return t.result(saved, func() {
			t.say("Saved cluster %s to %s: %s, up to log entry %d.", saved.ClusterID, path, size(saved.Size), saved.Last)
			t.sayGroupsIn(saved)
		})
	})
}

func (t *tool) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE DIR...", Short: "Put a backup into the empty directories of a new cluster", Args: paths(2, math.MaxInt),
		Long: "Check a backup, and put it into empty data directories. Nodes that start on them found a new cluster with its state.\n" +
			"Every member needs the same backup: name all their directories, or run this on each host.",
		RunE: func(cmd *cobra.Command, args []string) error {
			done := t.working("restoring " + args[0])
			restored, err := backupfile.Restore(cmd.Context(), args[0], args[1:], t.written)
			if done(); err != nil {
				return err
			}
			return t.result(restored, func() {
				t.say("Restored cluster %s, from the backup made at %s, into %s.", restored.ClusterID, restored.Taken.Format(time.RFC3339), strings.Join(args[1:], ", "))
				t.sayGroupsIn(restored)
				t.sayHowToStart()
			})
		},
	}
}

func (o *output) sayGroupsIn(backup backupfile.Summary) {
	if others := len(backup.Groups); others > 0 {
		o.say("It holds %d groups, the default one included.", others+1)
	}
}

func (o *output) sayHowToStart() {
	o.say("Keep the old cluster's members stopped. Start a node on each directory, all with the same --members: they found a new cluster.")
}
