package check

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/faultrun/ledger"
)

// termsRise holds if no deposed leader's epoch is opened after its successor's.
func termsRise(h *History) error {
	var term uint64
	for _, r := range h.Ledger {
		if r.Op == ledger.NewLeader {
			if r.Result <= term {
				return fmt.Errorf("record %d begins term %d after term %d", r.Index, r.Result, term)
			}
			term = r.Result
		}
	}
	return nil
}
