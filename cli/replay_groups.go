package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/replay"
)

// replayAll replays every group of a history, one for each core at a time, and prints a line as each ends.
func (o *replayOptions) replayAll(ctx context.Context) error {
	var jobs errgroup.Group
	jobs.SetLimit(runtime.GOMAXPROCS(0))
	failed := make([]string, len(o.store.Groups))
	for i, source := range o.store.Groups {
		jobs.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			job, err := o.newJob(source, source.Group.Name+": ")
			if err == nil {
				err = job.watch(ctx, job.check)
			}
			if errors.Is(err, replay.ErrNoReplica) {
				fmt.Fprintf(o.out, "%s: not replayed: %v\n", source.Group.Name, err)
			} else if err != nil {
				failed[i] = source.Group.Name
				fmt.Fprintf(o.out, "%s: FAILED: %v\n", source.Group.Name, err)
			}
			return nil
		})
	}
	_ = jobs.Wait() // each has reported for itself
	switch failed = slices.DeleteFunc(failed, func(name string) bool { return name == "" }); {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case len(failed) > 0:
		return fmt.Errorf("%d of %d groups failed: %s; see one with --group %s", len(failed), len(o.store.Groups), strings.Join(failed, ", "), failed[0])
	default:
		return nil
	}
}

// check is run with one line for a report.
func (j *replayJob) check(ctx context.Context) error {
	started := time.Now()
	result, err := replay.Run(ctx, j.source, j.source.Last, j.config, j.progress())
	if err == nil {
		err = result.Mismatch()
	}
	if err != nil {
		return err
	}
	end := result.Machine.Progress()
	verdict := fmt.Sprintf("the outputs match up to position %d", end.Audit.Agreed)
	if end.Audit.Agreed == result.Start {
		verdict = "there is no hash to compare"
	}
	verdict += "; the state " + result.State()
	if result.LeftOut > 0 {
		verdict += fmt.Sprintf("; %d panicked or were skipped", result.LeftOut)
	}
	for _, flag := range j.idleSkips(result) {
		verdict += "; " + flag + " had no effect"
	}
	fmt.Fprintf(j.out, "%s%s callbacks in %v, from position %d to %d; %s\n", j.label,
		humanize.Comma(int64(end.Position-result.Start)), time.Since(started).Round(time.Millisecond), result.Start, end.Position, verdict)
	return nil
}
