package check

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/faultrun/ledger"
)

// appliedOnce holds if the service saw each actor's messages once and in order,
// and none that was not sent.
func appliedOnce(h *History) error {
	sent := map[ledger.Request]bool{}
	for _, op := range h.Operations {
		if op.Via == Message && op.Outcome != NotSent {
			sent[op.Request] = true
		}
	}
	last := map[string]uint64{}
	for _, r := range h.Ledger {
		switch {
		case r.Actor == "":
			continue
		case r.Number <= last[r.Actor]:
			return fmt.Errorf("record %d applies message %d of %s after its message %d", r.Index, r.Number, r.Actor, last[r.Actor])
		case !sent[r.Request]:
			return fmt.Errorf("record %d applies %+v, which was not sent", r.Index, r.Request)
		}
		last[r.Actor] = r.Number
		delete(sent, r.Request)
	}
	// A session outlives every fault, so even a call that was given up is applied before the next.
	for _, op := range h.Operations {
		if r := op.Request; sent[r] && r.Number < last[r.Actor] && op.Reply.Index == 0 {
			return fmt.Errorf("message %d of %s was skipped", r.Number, r.Actor)
		}
	}
	return nil
}

// deliveredOnce holds if each request got its own reply, each session's own
// events came once and in order, and no session or stream broke.
func deliveredOnce(h *History) error {
	for _, op := range h.Operations {
		if op.Outcome == Answered && op.Reply.Request != op.Request {
			return fmt.Errorf("%+v got the reply to %+v", op.Request, op.Reply.Request)
		}
	}
	for actor, got := range h.Echoes {
		want := slices.DeleteFunc(slices.Clone(h.Ledger), func(r ledger.Record) bool { return r.Actor != actor || r.Op != ledger.Echo })
		if !h.complete() {
			shared := min(len(got), len(want))
			got, want = got[:shared], want[:shared]
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the %d events of %s are not the %d that the service sent it", len(got), actor, len(want))
		}
	}
	return firstOf(h.Mishaps)
}
