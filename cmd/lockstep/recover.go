package main

import (
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/membership"
)

// recovered is the result of recover.
type recovered struct {
	Survivor *backupfile.Survivor `json:"survivor"`
	// Backup is nil after a dry run.
	Backup *backupfile.Summary `json:"backup,omitempty"`
}

func (t *tool) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover SURVIVOR_DIR NEW_DIR...", Short: "Begin a new cluster from one stopped member, when the majority is lost for good",
		Long: "Make a backup of all that a stopped member has stored, and put it into empty directories, as restore does.\n" +
			"The survivor is not changed. Acknowledged writes that it never received are lost.",
		Example: "  lockstep recover data/1 new/1 new/2 new/3\n  lockstep recover data/1 --output recovered.backup",
		Args:    paths(1, math.MaxInt),
	}
	file := cmd.Flags().String("output", "", "write the backup to this new `file`, to restore on other hosts; NEW_DIR is then optional")
	dryRun := cmd.Flags().Bool("dry-run", false, "only say how far the survivor's log reaches")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dirs := args[1:]
		if len(dirs) == 0 && *file == "" && !*dryRun {
			return command.Misuse(errors.New("name the new members' directories, or a file with --output"))
		}
		survivor, err := backupfile.OpenSurvivor(args[0])
		if err != nil {
			return err
		}
		defer func() { _ = survivor.Close() }() // it was only read
		if *dryRun {
			t.describeSurvivor(survivor)
			return result(&t.output, recovered{Survivor: survivor}, func() {
				t.say("Of several survivors, the best has the highest term, and then the longest log.")
			})
		}
		backup, err := survivor.Recover(cmd.Context(), *file, dirs, t.written)
		if err != nil {
			return err
		}
		t.describeSurvivor(survivor)
		return result(&t.output, recovered{survivor, &backup}, func() {
			carried := *file
			if carried == "" {
				carried = membership.BackupPath(dirs[0])
			}
			t.say("")
			t.say("Recovered %s into %s.", size(backup.Size), strings.Trim(*file+", "+strings.Join(dirs, ", "), ", "))
			t.say("For a member on another host, copy %s there before any node starts, and run 'lockstep restore FILE DIR'.", carried)
			t.sayHowToStart()
		})
	}
	return cmd
}

func (o *output) describeSurvivor(s *backupfile.Survivor) {
	o.say("Member %d of cluster %s has the log up to entry %d of term %d, and knew it to be committed up to entry %d.",
		s.Member, s.ClusterID, s.Last, s.LastTerm, s.Committed)
	o.say("May be lost: acknowledged writes that had not reached this member, all of them after entry %d. Nothing here shows how many.", s.Committed)
	if s.Last > s.Committed {
		o.say("May appear though never acknowledged: the messages in entries %d to %d, which are all kept.", s.Committed+1, s.Last)
	} else {
		o.say("May appear though never acknowledged: the last messages, whose replies had yet to reach their clients.")
	}
	if !s.Voter {
		o.note("warning: member %d was not a voter, so no write waited for it: prefer a voter's directory, if one is left", s.Member)
	}
	if s.Fenced {
		o.note("warning: member %d was fenced, so its state may not be the one that clients saw: prefer another survivor, or a backup", s.Member)
	}
}
