package membership

import (
	"slices"

	"github.com/lockstep/lockstep/internal/catalog"
)

// Skip ties a position that an operator gave for a name to the group that had the name then.
// A later group of that name has other callbacks at its positions.
type Skip struct {
	Group    string `json:"group"`
	Position uint64 `json:"position"`
	GroupID  uint64 `json:"groupId"`
}

// KeepSkips forgets the skips that are no longer given.
func (d *Directory) KeepSkips(given map[string][]uint64) error {
	return d.setSkips(slices.DeleteFunc(slices.Clone(d.identity.Skips), func(s Skip) bool { return !slices.Contains(given[s.Group], s.Position) }))
}

// TieSkips ties the positions that are new to a group, and returns all that are tied to it.
func (d *Directory) TieSkips(group *catalog.Group, given []uint64) (own []uint64, err error) {
	skips := slices.Clone(d.identity.Skips)
	for _, position := range given {
		at := slices.IndexFunc(skips, func(s Skip) bool { return s.Group == group.Name && s.Position == position })
		if at < 0 {
			at, skips = len(skips), append(skips, Skip{group.Name, position, group.ID})
		}
		if skips[at].GroupID == group.ID {
			own = append(own, position)
		}
	}
	return own, d.setSkips(skips)
}

func (d *Directory) setSkips(skips []Skip) error {
	identity := d.identity
	if slices.Equal(identity.Skips, skips) {
		return nil
	}
	identity.Skips = skips
	return d.save(identity)
}
