// Package groups measures a cluster of many groups: their elections, their cost at rest,
// what they share, and what they do in parallel.
package groups

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/lockstep/lockstep/bench/report"
)

// patience is how long one run of a part may take, beyond its measured periods.
const patience = 2 * time.Minute

// Part is something to measure. Each run of it has clusters of its own.
type Part struct {
	name    string
	measure func(*trial, context.Context) error
}

func (p Part) String() string { return p.name }

// Parts is all that can be measured.
var Parts = []Part{
	{"leaders", (*trial).leaders},
	{"idle", (*trial).idle},
	{"replay", (*trial).replay},
	{"busy", (*trial).busy},
	{"replicas", (*trial).replicas},
	{"move", (*trial).move},
}

// Plan says what to run.
type Plan struct {
	Parts []Part
	// Groups is how many to create, to see them elect leaders and rest.
	Groups int
	// ReplayMessages is the work that one group replays, or two share.
	ReplayMessages int
	// MoveMiB is the state of the group that moves.
	MoveMiB int
	Runs    int
	// Duration is how long a rate is measured for.
	Duration time.Duration
	// Progress gets a line for each measurement.
	Progress io.Writer
}

// Run returns the medians. A part that fails gives no figures and does not stop
// the others, so there may be both results and an error.
func Run(ctx context.Context, plan Plan) (results report.Results, err error) {
	failures := report.Failures{Progress: plan.Progress}
	for _, part := range plan.Parts {
		if figures, err := plan.repeat(ctx, part); err == nil {
			results = append(results, figures.Medians()...)
		} else if ctx.Err() != nil {
			break
		} else {
			failures.Add(part.name, err)
		}
	}
	return results, cmp.Or(ctx.Err(), failures.Err())
}

func (p Plan) repeat(ctx context.Context, part Part) (report.Results, error) {
	t := &trial{plan: p, System: "lockstep", Progress: p.Progress}
	for run := range p.Runs {
		ctx, cancel := context.WithTimeout(ctx, patience+40*p.Duration)
		err := part.measure(t, ctx)
		if cancel(); err != nil {
			return nil, fmt.Errorf("run %d: %w", run+1, err)
		}
	}
	return t.Results, nil
}
