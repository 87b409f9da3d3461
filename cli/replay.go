package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/breadcrumb"
	"github.com/lockstep/lockstep/internal/command"
	"github.com/lockstep/lockstep/internal/console"
	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replay"
)

const progressInterval = time.Second

// replayJob is one run of the replay command.
type replayJob struct {
	archive, write string
	until, around  uint64
	skip           positionsValue

	out, errOut       io.Writer
	config            rebuild.Config
	source            *replay.Source
	percent, position atomic.Uint64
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
	flags, job := cmd.Flags(), &replayJob{}
	flags.Uint64Var(&job.until, "until", 0, "give the state after the callback at this `position`, and print those around it")
	flags.Uint64Var(&job.around, "around", 5, "how many callbacks to print on each side")
	flags.StringVar(&job.write, "write", "", "write the state at the stop to this new `file`, as a backup that holds only a snapshot")
	flags.StringVar(&job.archive, "archive", "", "also replay what the archive in this `directory` has")
	flags.Var(&job.skip, "skip", "leave out the callbacks at these positions")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if flags.Changed("until") && job.until == 0 {
			return command.Misuse(errors.New("positions begin at 1: give --until a higher one"))
		}
		if _, err := os.Lstat(job.write); err == nil {
			return fmt.Errorf("%s exists: give --write a new file", job.write)
		}
		if _, err := os.Stat(filepath.Dir(job.write)); err != nil {
			return fmt.Errorf("cannot write %s: %w", job.write, err)
		}
		job.out, job.errOut = cmd.OutOrStdout(), cmd.ErrOrStderr()
		log := zerolog.New(console.New(job.errOut, false)).Level(zerolog.WarnLevel).With().Timestamp().Logger()
		job.config = rebuild.Config{NewService: p.newService, Log: log, Controls: machine.Controls{Skip: job.skip}}
		if job.source, err = replay.Open(args[0]); err != nil {
			return err
		}
		defer func() { _ = job.source.Close() }() // it was only read
		if member := job.source.Member; member != nil {
			job.config.Controls.Skip = slices.Concat(job.skip, member.Skipped)
		}
		return job.watch(cmd.Context())
	}
	return cmd
}

func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name %s", what)
		}
		return nil
	}
}

// watch runs the job, and shows its progress. It does not wait for a service that hangs.
func (j *replayJob) watch(ctx context.Context) error {
	trail, err := breadcrumb.Unsaved()
	if err != nil {
		return err
	}
	j.config.Controls.Running = trail.Running()
	done := make(chan error, 1)
	go func() { done <- j.run(ctx) }()
	for last := uint64(0); ; {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return fmt.Errorf("interrupted at position %d", max(j.position.Load(), atomic.LoadUint64(trail.Running())))
		case <-time.After(progressInterval):
		}
		if running := atomic.LoadUint64(trail.Running()); running != 0 && running == last {
			fmt.Fprintf(j.errOut, "still in the callback at position %d; --skip %[1]d leaves it out\n", running)
		} else {
			last = running
			fmt.Fprintf(j.errOut, "replaying: %d%%, at position %d\n", j.percent.Load(), j.position.Load())
		}
	}
}

func (j *replayJob) run(ctx context.Context) error {
	if j.archive != "" {
		if err := j.source.AddArchive(j.archive); err != nil {
			return err
		}
	}
	started, config := time.Now(), j.config
	var window *replay.Window
	if config.Controls.Until = j.until; j.until != 0 {
		window = j.window(machine.Span{First: j.until, Last: j.until})
		config.Controls.Trace = window.Trace
	}
	result, err := replay.Run(ctx, j.source, j.source.Last, config, j.progress())
	if err != nil {
		return err
	}
	end, took := result.Machine.Progress(), time.Since(started)
	if j.until != 0 && j.until != end.Position {
		return fmt.Errorf("position %d is not in this history, which %s", j.until, j.describeMiss(result))
	}
	if err := j.writeState(result); err != nil {
		return err
	}
	mismatch := result.Mismatch()
	if span := end.Audit.Dispute.Span; window == nil && mismatch != nil {
		span.Last = min(span.Last, span.First+2*j.around)
		window = j.window(span)
		mismatch = fmt.Errorf("%w (these are the new outputs, as the log has only hashes; if a callback there once panicked or was skipped, give --skip)", mismatch)
	} else if j.write != "" { // what follows may be the very callback that crashes
		window = nil
	}
	if err := j.finishWindow(ctx, window); err != nil {
		return err
	}
	j.summarize(result, took)
	return mismatch
}

func (j *replayJob) describeMiss(result replay.Result) string {
	if j.until < result.Start {
		return fmt.Sprintf("begins with a snapshot at position %d: an --archive reaches further back", result.Start)
	}
	return fmt.Sprintf("ends at position %d", result.Machine.Position())
}

func (j *replayJob) window(span machine.Span) *replay.Window {
	around := min(j.around, 1<<62)
	return &replay.Window{Out: j.out, Span: machine.Span{First: span.First - min(span.First, around), Last: span.Last + around}}
}

// finishWindow prints what is left of a window. That takes a second replay, as
// the first one had to stop at its position, or did not know where to look.
func (j *replayJob) finishWindow(ctx context.Context, window *replay.Window) error {
	if window == nil || window.Span.Last == j.until {
		return nil
	}
	config := j.config
	config.Log, config.Controls.Until, config.Controls.Trace = zerolog.Nop(), window.Span.Last, window.Trace
	_, err := replay.Run(ctx, j.source, j.source.Last, config, j.progress())
	return err
}

func (j *replayJob) progress() func(replay.Result) {
	var first uint64
	return func(r replay.Result) {
		if first == 0 {
			first = r.Index
		}
		j.percent.Store(100 * (r.Index - first) / max(j.source.Last-first, 1))
		j.position.Store(r.Machine.Position())
	}
}

func (j *replayJob) writeState(result replay.Result) error {
	if j.write == "" {
		return nil
	}
	state := history.State{Index: result.Index, Write: result.Machine.Capture().Write}
	return durable.Write(j.write, func(out io.Writer) error {
		return history.WriteBackup(out, j.source.ClusterID, state, result.Index, nil)
	})
}

func (j *replayJob) summarize(result replay.Result, took time.Duration) {
	end := result.Machine.Progress()
	fmt.Fprintf(j.out, "Replayed %s callbacks in %v, from position %d to %d.\n",
		humanize.Comma(int64(end.Position-result.Start)), took.Round(time.Millisecond), result.Start, end.Position)
	if result.LeftOut > 0 {
		fmt.Fprintf(j.out, "%d of them panicked or were skipped, and changed nothing.\n", result.LeftOut)
	}
	if j.write != "" {
		fmt.Fprintf(j.out, "The state at position %d is in %s.\n", end.Position, j.write)
	}
	for _, position := range j.skip {
		if position <= result.Start || position > end.Position {
			fmt.Fprintf(j.out, "--skip %d had no effect: that position was not replayed.\n", position)
		}
	}
	switch audit := end.Audit; {
	case audit.Disputing:
	case audit.Agreed == result.Start:
		fmt.Fprintln(j.out, "The history holds no hash to compare these outputs with.")
	default:
		fmt.Fprintf(j.out, "The outputs match the recorded hashes up to position %d.\n", audit.Agreed)
		if audit.Agreed < end.Position {
			fmt.Fprintf(j.out, "The %d after that were not checked, as the replay ended before their hash.\n", end.Position-audit.Agreed)
		}
		if audit.Dispute.Entry != 0 {
			fmt.Fprintf(j.out, "One leader's outputs differed %v, and the next leader's hashes overrule it.\n", audit.Dispute.Span)
		}
	}
}
