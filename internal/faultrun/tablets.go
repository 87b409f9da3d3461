package faultrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/examples/tablets/store"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/tableload"
)

// tabletStore is the store of examples/tablets, with a group for each tablet.
type tabletStore struct {
	*tableload.Load

	world *world
}

func (s tabletStore) settle(ctx context.Context, history *check.History) error {
	return poll(ctx, func() error {
		v, groups, err := s.atRest(ctx)
		if err != nil {
			return err
		}
		verified := map[string][]admin.Verification{}
		for _, group := range groups {
			if verified[group.Name], err = s.world.compare(ctx, v, group.Name); err != nil {
				return fmt.Errorf("group %s: %w", group.Name, err)
			}
		}
		history.Table.Verified = verified
		history.Verified, err = s.world.compare(ctx, v, "")
		return err
	})
}

// atRest fails while any split, merge or move is due or under way, or has left something behind.
func (s tabletStore) atRest(ctx context.Context) (view, []manage.Group, error) {
	v, err := s.world.awaitSettled(ctx)
	if err != nil {
		return nil, nil, err
	}
	tablets, err := s.Audit(ctx)
	if err != nil {
		return nil, nil, err
	}
	groups, err := s.world.groups(ctx, v)
	if err != nil {
		return nil, nil, err
	}
	return v, groups, cmp.Or(unfinished(tablets), orphaned(groups, tablets), misplaced(groups, v), s.world.leftovers(groups, v))
}

func unfinished(tablets []store.TabletStats) error {
	for i, tablet := range tablets {
		switch {
		case tablet.Move.ID != 0:
			return fmt.Errorf("a split or a merge has not ended: %+v", tablet.Move)
		case tablet.Bytes > tableload.SplitSize:
			return fmt.Errorf("tablet %d has %d bytes, and does not split", tablet.ID, tablet.Bytes)
		case i > 0 && tablets[i-1].Bytes+tablet.Bytes < tableload.MergeSize:
			return fmt.Errorf("tablets %d and %d are small, and do not merge", tablets[i-1].ID, tablet.ID)
		}
	}
	return nil
}

func orphaned(groups []manage.Group, tablets []store.TabletStats) error {
	for _, group := range groups {
		if !slices.ContainsFunc(tablets, func(tablet store.TabletStats) bool { return tablet.ID.Group() == group.Name }) {
			return fmt.Errorf("group %s has no tablet, and is not dropped", group.Name)
		}
	}
	return nil
}

// Reshapes counts what happened to tablets while the faults went on.
type Reshapes struct{ Splits, Merges, Moves int }

func reshapesIn(history *check.History) (r Reshapes) {
	counts := map[check.Change]*int{check.Split: &r.Splits, check.Merge: &r.Merges, check.Move: &r.Moves}
	for _, reshape := range history.Table.Reshapes {
		if reshape.At <= history.Healed {
			*counts[reshape.Change]++
		}
	}
	return r
}

func (r Reshapes) String() string {
	return fmt.Sprintf("%s, %s and %s", counted(r.Splits, "split", "splits"), counted(r.Merges, "merge", "merges"), counted(r.Moves, "move", "moves"))
}
