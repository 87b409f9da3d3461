package check

import "fmt"

// durable holds if every reply and answer, stale ones too, is of the one history
// that the cluster ended with.
func durable(h *History) error {
	for _, op := range h.Operations {
		if op.Outcome != Answered || len(h.Ledger) == 0 || op.Reply.Index < h.Ledger[0].Index {
			continue
		}
		switch kept, ok := h.at(op.Reply.Index); {
		case !ok && h.complete():
			return fmt.Errorf("%s was told of record %d, and the ledger ends before it", op.Request.Actor, op.Reply.Index)
		case ok && (kept.Digest != op.Reply.Digest || op.Via == Message && kept != op.Reply):
			return fmt.Errorf("%s was told %+v, and the ledger has %+v", op.Request.Actor, op.Reply, kept)
		}
	}
	return nil
}
