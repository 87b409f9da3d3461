package coordinator

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/examples/tablets/schema"
)

const (
	firstPause = 10 * time.Millisecond
	// lastPause is the longest between attempts. A job that gets there is reported as trouble.
	lastPause = 640 * time.Millisecond
)

// jobID names something that the catalog wants done. The job runs until it succeeds or is no longer wanted.
type jobID struct {
	table      uint64
	name, what string // name is the table's
}

type job func(context.Context) error

// reconcile makes the running jobs those that the listing calls for.
func (co *coordinator) reconcile(ctx context.Context) {
	wanted, tablets := map[jobID]job{}, map[schema.TabletID]bool{}
	for i := range co.listing.Tables {
		table := &co.listing.Tables[i]
		for what, run := range co.jobsOf(table, co.listing.Layout(table)) {
			wanted[jobID{table.ID, table.Name, what}] = run
		}
		for _, id := range table.AllTablets() {
			tablets[id] = true
		}
	}
	for id, cancel := range co.jobs {
		if wanted[id] == nil {
			cancel()
			delete(co.jobs, id)
		}
	}
	for id := range co.tablets {
		if !tablets[id] {
			delete(co.stats, id)
			wake(co.garbage)
		}
	}
	co.tablets = tablets
	for id, run := range wanted {
		if co.jobs[id] == nil {
			ctx, cancel := context.WithCancel(ctx)
			co.jobs[id] = cancel
			co.running.Go(func() { co.persist(ctx, id, run) })
		}
	}
}

func (co *coordinator) jobsOf(table *schema.Table, layout schema.Layout) map[string]job {
	switch table.State {
	case schema.Creating:
		return map[string]job{"create": func(ctx context.Context) error { return co.open(ctx, table) }}
	case schema.Dropping:
		return map[string]job{"drop": func(ctx context.Context) error { return co.close(ctx, table) }}
	}
	jobs := map[string]job{}
	if table.Enforced < table.Version {
		jobs[fmt.Sprint("enforce a version after ", table.Enforced)] = func(ctx context.Context) error { return co.enforce(ctx, table) }
	}
	for _, move := range table.Moves {
		jobs[fmt.Sprintf("move %d, %s", move.ID, move.Step)] = mover{co, table, layout, move}.step
	}
	for _, tablet := range table.Tablets {
		jobs[fmt.Sprint("measure tablet ", tablet.ID)] = func(ctx context.Context) error {
			for ctx.Err() == nil { // it has no end at which to take a report of trouble back, so it makes none
				_ = co.measure(ctx, table.ID, tablet.ID)
				sleep(ctx, lastPause)
			}
			return nil
		}
	}
	return jobs
}

// persist repeats a job until it succeeds, and shows in the catalog why it does not.
func (co *coordinator) persist(ctx context.Context, id jobID, run job) {
	reported := ""
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		err := run(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if trouble := fmt.Sprintf("%s: %v", id.what, err); pause == lastPause && (trouble != reported || co.cleared(ctx, id)) {
			if co.report(ctx, schema.Report{Table: id.table, Trouble: &trouble}) == nil {
				reported = trouble
				zerolog.Ctx(ctx).Warn().Err(err).Str("table", id.name).Str("job", id.what).Msg("a job is failing, and keeps trying")
			}
		}
		sleep(ctx, pause)
	}
}

// cleared reports whether a job's table lists no trouble, as after any other job's progress.
func (co *coordinator) cleared(ctx context.Context, id jobID) bool {
	listing, err := co.list(ctx, id.name)
	return err == nil && listing.Tables[0].Trouble == ""
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
