package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/breadcrumb"
	"github.com/lockstep/lockstep/internal/console"
	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replay"
)

const progressInterval = time.Second

// replayJob is the replay of one group.
type replayJob struct {
	*replayOptions

	label             string // begins its lines, if other jobs print too
	config            rebuild.Config
	source            *replay.Source
	skip              []uint64 // those that were typed
	percent, position atomic.Uint64
}

func (o *replayOptions) newJob(source *replay.Source, label string) (*replayJob, error) {
	if source.Lack != nil {
		return nil, source.Lack
	}
	newService, err := o.kinds.Constructor(source.Group)
	if err == nil && o.archive != "" {
		err = source.AddArchive(o.archive)
	}
	name := source.Group.Name
	log := zerolog.New(console.New(o.errOut, false)).Level(zerolog.WarnLevel).With().Timestamp()
	if label != "" {
		log = log.Str("group", name)
	}
	j := &replayJob{replayOptions: o, label: label, source: source, skip: slices.Concat(o.bareSkips, o.skips.byGroup[name])}
	j.config = rebuild.Config{NewService: newService, Group: name, Log: log.Logger(), Controls: machine.Controls{Skip: j.skip}}
	if source.Replica != nil {
		j.config.Controls.Skip = slices.Concat(j.skip, source.Replica.Skipped)
	}
	return j, err
}

// skipFlag is what leaves out a position in the same command.
func (j *replayJob) skipFlag(position uint64) string {
	if j.label != "" {
		return fmt.Sprintf("--skip %s:%d", j.source.Group.Name, position)
	}
	return rebuild.SkipFlag(j.source.Group.Name, position)
}

// idleSkips returns those that were typed for positions which the replay did not pass.
func (j *replayJob) idleSkips(result replay.Result) (flags []string) {
	for _, position := range j.skip {
		if position <= result.Start || position > result.Machine.Position() {
			flags = append(flags, j.skipFlag(position))
		}
	}
	return flags
}

// watch runs the job, and shows its progress. It does not wait for a service that hangs.
func (j *replayJob) watch(ctx context.Context, run func(context.Context) error) error {
	trail, err := breadcrumb.Unsaved()
	if err != nil {
		return err
	}
	j.config.Controls.Running = trail.Running()
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	for last := uint64(0); ; {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return fmt.Errorf("interrupted at position %d", max(j.position.Load(), atomic.LoadUint64(trail.Running())))
		case <-time.After(progressInterval):
		}
		if running := atomic.LoadUint64(trail.Running()); running != 0 && running == last {
			fmt.Fprintf(j.errOut, "%sstill in the callback at position %d; %s leaves it out\n", j.label, running, j.skipFlag(running))
		} else {
			last = running
			fmt.Fprintf(j.errOut, "%sreplaying: %d%%, at position %d\n", j.label, j.percent.Load(), j.position.Load())
		}
	}
}

func (j *replayJob) run(ctx context.Context) error {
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
	var parts []history.Part
	for _, source := range j.store.Groups {
		if source == j.source {
			parts = append(parts, history.PartOf(source.Group, state, result.Index))
		} else {
			parts = append(parts, source.Part())
		}
	}
	return durable.Write(j.write, func(out io.Writer) error { return history.WriteBackup(out, j.store.ClusterID, parts...) })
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
	if j.write != "" && len(j.store.Groups) > 1 {
		fmt.Fprintln(j.out, "The other groups are in it too, unchanged: they have not gone back to that moment.")
	}
	for _, flag := range j.idleSkips(result) {
		fmt.Fprintf(j.out, "%s had no effect: that position was not replayed.\n", flag)
	}
	fmt.Fprintf(j.out, "The state at position %d %s.\n", end.Position, result.State())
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
