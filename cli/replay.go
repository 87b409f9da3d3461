package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/replay"
	"github.com/lockstep/lockstep/internal/setup"
)

// replayOptions is one run of the replay command.
type replayOptions struct {
	group, archive, write string
	until, around         uint64
	bareSkips             []uint64
	skips                 skipsValue

	out, errOut io.Writer
	kinds       *setup.Options
	store       *replay.Store
}

func (p *program) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay DIR|BACKUP",
		Short: "Replay a stopped member's log, or a backup, through this binary's service",
		Long: "Replay a stopped member's data directory, or a backup, through this binary's service, and compare\n" +
			"the outputs with the hashes that the log recorded. Nothing is changed. The exit status is 1 if they differ.",
		Example: "  " + p.root.Name() + " replay data/1\n  " + p.root.Name() + " replay data/1 --until 1200 --write before.backup",
		Args:    oneArgument("a data directory or a backup"),
	}
	flags, o := cmd.Flags(), &replayOptions{}
	o.skips = newSkipsValue(&o.bareSkips)
	flags.StringVar(&o.group, "group", "", "replay only the group with this `name`, and not all of them")
	flags.Uint64Var(&o.until, "until", 0, "give the state after the callback at this `position`, and print those around it")
	flags.Uint64Var(&o.around, "around", 5, "how many callbacks to print on each side")
	flags.StringVar(&o.write, "write", "", "write the state at the stop to this new `file`, as a backup that holds only a snapshot")
	flags.StringVar(&o.archive, "archive", "", "also replay what the archive in this `directory` has")
	flags.Var(o.skips, "skip", "leave out the callbacks at these positions, each N or GROUP:N")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if flags.Changed("until") && o.until == 0 {
			return command.Misuse(errors.New("positions begin at 1: give --until a higher one"))
		}
		if _, err := os.Lstat(o.write); err == nil {
			return fmt.Errorf("%s exists: give --write a new file", o.write)
		}
		if _, err := os.Stat(filepath.Dir(o.write)); err != nil {
			return fmt.Errorf("cannot write %s: %w", o.write, err)
		}
		o.out, o.errOut = cmd.OutOrStdout(), cmd.ErrOrStderr()
		if o.kinds, err = setup.New(p.newService, p.nodeOptions); err != nil {
			return err
		}
		if o.store, err = replay.Open(args[0]); err != nil {
			return err
		}
		defer func() { _ = o.store.Close() }() // it was only read
		return o.replay(cmd.Context())
	}
	return cmd
}

func (o *replayOptions) replay(ctx context.Context) error {
	for name := range o.skips.byGroup {
		if _, err := o.store.Find(name); err != nil {
			return fmt.Errorf("--skip: %w", err)
		}
	}
	if o.group == "" && len(o.store.Groups) > 1 {
		if o.until != 0 || o.write != "" || len(o.bareSkips) > 0 {
			return command.Misuse(fmt.Errorf("this history has %d groups, each with its own positions: "+
				"with --until, --write or --skip N, name one with --group, such as --group default", len(o.store.Groups)))
		}
		return o.replayAll(ctx)
	}
	source, err := o.store.Find(cmp.Or(o.group, catalog.DefaultName))
	if err != nil {
		return err
	}
	job, err := o.newJob(source, "")
	if err != nil {
		return source.Group.Named(err)
	}
	for _, other := range o.store.Groups {
		if o.write != "" && other.Lack != nil {
			return fmt.Errorf("--write saves the whole cluster, which this directory lacks (%w): "+
				"make a backup with 'lockstep recover --output', and replay that", other.Group.Named(other.Lack))
		}
	}
	return job.watch(ctx, job.run)
}

func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name %s", what)
		}
		return nil
	}
}
