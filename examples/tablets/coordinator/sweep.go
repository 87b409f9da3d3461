package coordinator

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// sweepInterval bounds the life of a group that a deposed task has made again, of which no change in the catalog tells.
const sweepInterval = time.Minute

func (co *coordinator) sweepForever(ctx context.Context) {
	for ctx.Err() == nil {
		pause := sweepInterval
		if co.sweep(ctx) != nil {
			pause = lastPause
		}
		select {
		case <-co.garbage:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// sweep drops the tablet groups that the catalog does not name. The groups are listed first:
// a tablet is recorded before its group is made, so one that the catalog lacks afterwards is gone for good.
func (co *coordinator) sweep(ctx context.Context) error {
	groups, err := co.client.Admin().Groups(ctx)
	if err != nil {
		return err
	}
	listing, err := co.list(ctx, "")
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for _, table := range listing.Tables {
		for _, id := range table.AllTablets() {
			named[id.Group()] = true
		}
	}
	for _, group := range groups {
		if group.Kind == schema.GroupKind && !named[group.Name] {
			if err := co.client.Admin().DropGroup(ctx, group.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
