package tableload

import (
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/check"
)

// longestTide turns one whose tablets are slow to follow, or are kept apart by the other half's rows.
const longestTide = 2500 * time.Millisecond

// tide fills and empties half of the table. It waits for the tablets to follow, since under
// faults they would seldom merge before the rows were back.
type tide struct {
	first  int // slot
	full   bool
	turned time.Time
}

func (t *tide) turn(a *actor) {
	if time.Since(t.turned) < longestTide && !t.followed(a) {
		return
	}
	t.full = !t.full
	for slot := t.first; slot < t.first+slots/2; slot++ {
		if key := keyOf(slot, filler); t.full {
			a.put(a.Life, key)
		} else {
			a.access(a.Life, check.Access{Verb: check.Delete, Key: key})
		}
	}
	t.turned = time.Now()
}

func (t *tide) followed(a *actor) bool {
	listing, err := a.db.Describe(a.Life, Table)
	if err != nil {
		return false
	}
	table := &listing.Tables[0]
	tablets := 1 + table.Locate(keyOf(t.first+slots/2-1, filler)) - table.Locate(keyOf(t.first, anchor))
	return t.full && tablets >= tabletsWhenFull || !t.full && tablets == 1
}
