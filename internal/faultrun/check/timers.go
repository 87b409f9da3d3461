package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/faultrun/ledger"
	"github.com/lockstep/lockstep/timers"
)

type timer struct {
	id       timers.ID
	deadline int64
}

// pendingTimers is in the order in which they must fire.
type pendingTimers []timer

func (p *pendingTimers) add(t timer) {
	at, _ := slices.BinarySearchFunc(*p, t, func(other, t timer) int { return cmp.Or(cmp.Compare(other.deadline, t.deadline), -1) })
	*p = slices.Insert(*p, at, t)
}

func (p *pendingTimers) remove(id timers.ID) (found bool) {
	before := len(*p)
	*p = slices.DeleteFunc(*p, func(t timer) bool { return t.id == id })
	return len(*p) < before
}

// timersFireOnce replays the ledger on a model: timers fire once, never early, in
// order, before any message whose time has reached them, and never after a cancel.
func timersFireOnce(h *History) error {
	var pending pendingTimers
	for _, r := range h.Ledger {
		if r.Actor != "" && len(pending) > 0 && pending[0].deadline <= r.Time {
			return fmt.Errorf("the message of record %d overtook timer %d", r.Index, pending[0].id)
		}
		switch r.Op {
		case ledger.Schedule:
			pending.add(timer{timers.ID(r.Result), r.Deadline})
		case ledger.Cancel, ledger.Reschedule:
			found := pending.remove(r.Timer)
			if found != (r.Result == 1) {
				return fmt.Errorf("record %d is wrong on whether timer %d was pending", r.Index, r.Timer)
			}
			if found && r.Op == ledger.Reschedule {
				pending.add(timer{r.Timer, r.Deadline})
			}
		case ledger.Fired:
			if len(pending) == 0 || pending[0] != (timer{r.Timer, r.Deadline}) {
				return fmt.Errorf("record %d fires timer %d, which is not the next pending one", r.Index, r.Timer)
			}
			if pending = pending[1:]; r.Time < r.Deadline {
				return fmt.Errorf("record %d fires timer %d early", r.Index, r.Timer)
			}
		}
	}
	if h.complete() && len(pending) > 0 {
		return fmt.Errorf("timer %d never fired", pending[0].id)
	}
	return nil
}
