package main

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/membership"
)

// recovered is the result of recover.
type recovered struct {
	// Survivor is the replica of the default group that is used, and Groups has those of the others.
	Survivor *backupfile.Survivor   `json:"survivor"`
	Groups   []*backupfile.Survivor `json:"groups,omitempty"`
	Missing  []backupfile.Missing   `json:"missing,omitempty"`
	LeftOut  []string               `json:"leftOut,omitempty"`
	// Backup is nil after a dry run.
	Backup *backupfile.Summary `json:"backup,omitempty"`
}

func (t *tool) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "recover SURVIVOR_DIR NEW_DIR...", Short: "Begin a new cluster from one stopped member, when the majority is lost for good",
		Long: "Make a backup of all that a stopped member has stored, and put it into empty directories, as restore does.\n" +
			"The survivor is not changed. Acknowledged writes that it never received are lost.",
		Example: "  lockstep recover data/1 new/1 new/2 new/3\n  lockstep recover data/1 --also data/4 --output recovered.backup",
		Args:    paths(1, math.MaxInt),
	}
	file := cmd.Flags().String("output", "", "write the backup to this new `file`, to restore on other hosts; NEW_DIR is then optional")
	dryRun := cmd.Flags().Bool("dry-run", false, "only say how far the survivor's log reaches")
	also := cmd.Flags().StringArray("also", nil, "another survivor's `directory`; each group comes from the one with the best log; may be repeated")
	without := cmd.Flags().StringArray("without", nil, "leave out these `groups`, and so all their data")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dirs := args[1:]
		if len(dirs) == 0 && *file == "" && !*dryRun {
			return command.Misuse(errors.New("name the new members' directories, or a file with --output"))
		}
		survivors, err := backupfile.OpenSurvivors(append([]string{args[0]}, *also...), command.SplitList(strings.Join(*without, ",")))
		if err != nil {
			return err
		}
		defer func() { _ = survivors.Close() }() // they were only read
		report := recovered{Survivor: survivors.Best[0], Groups: survivors.Best[1:], Missing: survivors.Missing, LeftOut: survivors.LeftOut}
		if *dryRun {
			t.describeRecovery(report)
			return t.result(report, func() {
				t.say("Of several survivors, the best has the highest term, and then the longest log.")
			})
		}
		backup, err := survivors.Recover(cmd.Context(), *file, dirs, t.written)
		if err != nil {
			return err
		}
		report.Backup = &backup
		t.describeRecovery(report)
		return t.result(report, func() {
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

func (o *output) describeRecovery(r recovered) {
	s := r.Survivor
	o.say("Member %d of cluster %s has the log up to entry %d of term %d, and knew it to be committed up to entry %d.",
		s.Member, s.ClusterID, s.Last, s.LastTerm, s.Committed)
	o.say("May be lost: acknowledged writes that had not reached this member, all of them after entry %d. Nothing here shows how many.", s.Committed)
	if s.Last > s.Committed {
		o.say("May appear though never acknowledged: the messages in entries %d to %d, which are all kept.", s.Committed+1, s.Last)
	} else {
		o.say("May appear though never acknowledged: the last messages, whose replies had yet to reach their clients.")
	}
	o.warnOfSurvivor("", s)
	for _, g := range r.Groups {
		o.say("Group %s: member %d has the log up to entry %d of term %d, committed up to entry %d.", g.Group, g.Member, g.Last, g.LastTerm, g.Committed)
		o.warnOfSurvivor("group "+g.Group+": ", g)
	}
	for _, missing := range r.Missing {
		o.say("Group %s is missing: %s. It was on %s.", missing.Group, missing.Reason, members(slices.Sorted(slices.Values(missing.Members))))
	}
	for _, name := range r.LeftOut {
		o.say("Group %s is left out, with all its data.", name)
	}
	if len(r.Groups) > 0 {
		o.say("Each group may lose or keep its last writes by itself, so check what was passing between groups.")
	}
}

func (o *output) warnOfSurvivor(prefix string, s *backupfile.Survivor) {
	if !s.Voter {
		o.note("warning: %smember %d was not a voter, so no write waited for it: prefer a voter's directory, if one is left", prefix, s.Member)
	}
	if s.Fenced {
		o.note("warning: %smember %d was fenced, so its state may not be the one that clients saw: prefer another survivor, or a backup", prefix, s.Member)
	}
	for _, unread := range s.Unread {
		o.note("warning: %s%s, so any acknowledged writes that only it has are lost: add another survivor, if one is left", prefix, unread)
	}
}
