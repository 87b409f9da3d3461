package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/rebuild"
)

// cleanSkips returns the lists under clean names, with the default group's apart.
func cleanSkips(skip []uint64, skipIn map[string][]uint64) ([]uint64, map[string][]uint64, error) {
	cleaned := map[string][]uint64{catalog.DefaultName: slices.Clone(skip)}
	for _, typed := range slices.Sorted(maps.Keys(skipIn)) {
		name, err := catalog.CleanName(typed)
		if err != nil {
			return nil, nil, fmt.Errorf("a group with a position to skip: %w", err)
		}
		cleaned[name] = append(cleaned[name], skipIn[typed]...)
	}
	for name, positions := range cleaned {
		if slices.Contains(positions, 0) {
			return nil, nil, errors.New("a position to skip is 0, but positions begin at 1")
		}
		cleaned[name] = slices.Compact(slices.Sorted(slices.Values(positions)))
	}
	skip = cleaned[catalog.DefaultName]
	delete(cleaned, catalog.DefaultName)
	return skip, cleaned, nil
}

func (c Config) skipIn(group string) []uint64 {
	if group == catalog.DefaultName {
		return c.Skip
	}
	return c.SkipIn[group]
}

// tieSkips ties each new skip to the group that has its name now, and says which apply to none.
func (n *Node) tieSkips() error {
	if err := n.changeIdentity(func() error { return n.dir.KeepSkips(n.config.SkipIn) }); err != nil {
		return err
	}
	for name, positions := range n.config.SkipIn {
		if spec := n.catalog.Load().Find(name); spec != nil {
			if _, err := n.skipsFor(spec); err != nil {
				return err
			}
		} else if len(positions) > 0 {
			n.log.Warn().Msgf("%s names no group that this member knows: check the name, or remove the flag", rebuild.SkipFlag(name, positions[0]))
		}
	}
	return nil
}

// skipsFor returns the positions to leave out in a group: those that were not given for an earlier one of its name.
func (n *Node) skipsFor(spec *catalog.Group) (own []uint64, err error) {
	given := n.config.skipIn(spec.Name)
	if spec.ID == catalog.DefaultID || len(given) == 0 {
		return given, nil
	}
	err = n.changeIdentity(func() (err error) {
		own, err = n.dir.TieSkips(spec, given)
		return err
	})
	for _, position := range given {
		if err == nil && !slices.Contains(own, position) {
			n.log.Warn().Msgf("%s was given for an earlier group of that name, so it is ignored: "+
				"remove it; if it is meant for this group, first start once without it", rebuild.SkipFlag(spec.Name, position))
		}
	}
	return own, err
}

// checkLastRun names the callback in which the last run ended, and refuses to go on if two did.
func (g *group) checkLastRun() error {
	died := g.trail.Died
	if died == 0 || slices.Contains(g.skip, died) {
		return nil
	}
	skip, replay := rebuild.SkipFlag(g.spec.Name, died), "replay"
	if len(g.node.catalog.Load().Groups) > 0 {
		replay += " --group " + g.spec.Name
	}
	if g.trail.Repeated { // the next start tries again, in case it was only slow
		g.trail.Forgive()
		return fmt.Errorf("the last two runs both ended inside the callback at position %d, so the service crashes or hangs there: "+
			"see it with '%s --until %[1]d', and get past it by starting every member with %[3]s", died, replay, skip)
	}
	g.log.Warn().Uint64("position", died).Msgf("the last run ended inside the callback at position %d: "+
		"if the service crashed or hung there it will again, and starting every member with %s gets past it", died, skip)
	return nil
}
