package check

import (
	"fmt"
	"time"
)

// MaxClockSkew is the members' setting.
const MaxClockSkew = time.Second

// maxTimeError adds the most by which a member can misread another's clock.
const maxTimeError = int64(MaxClockSkew + 500*time.Millisecond)

// timeIsSound holds if cluster time never goes back, and stays near the true time.
func timeIsSound(h *History) error {
	for i := 1; i < len(h.Ledger); i++ {
		if back := h.Ledger[i-1].Time - h.Ledger[i].Time; back > 0 {
			return fmt.Errorf("time went back by %v at record %d", time.Duration(back), h.Ledger[i].Index)
		}
	}
	for _, op := range h.Operations {
		if op.Outcome != Answered {
			continue
		}
		last, ok := h.at(op.Reply.Index)
		switch ahead, behind := op.Reply.Time-h.unixNano(op.Returned), h.unixNano(op.Called)-op.Reply.Time; {
		case ok && op.Reply.Time < last.Time:
			return fmt.Errorf("%+v saw a time before that of record %d", op.Request, last.Index)
		case ahead > maxTimeError:
			return fmt.Errorf("time was %v ahead at record %d", time.Duration(ahead), op.Reply.Index)
		case behind > maxTimeError && op.Via == Message:
			return fmt.Errorf("time was %v behind at record %d", time.Duration(behind), op.Reply.Index)
		}
	}
	return nil
}
