package testload

import (
	"hash/crc32"

	"github.com/lockstep/lockstep/timers"
)

// checkEvents: the watcher saw each line once and in order, and time never went back.
func (l *Load) checkEvents(events []line, final journal) {
	var checksum uint32
	for i, event := range events {
		if event.Number != uint64(i+1) || i > 0 && event.Time < events[i-1].Time {
			l.t.Fatalf("event %d is %+v, after %+v", i+1, event, events[max(i-1, 0)])
		}
		checksum = crc32.Update(checksum, crc32.IEEETable, event.encode())
	}
	if uint64(len(events)) != final.Lines || checksum != final.Checksum {
		l.t.Fatalf("the watcher saw %d lines with checksum %d; the service has %+v", len(events), checksum, final)
	}
}

// checkSender: each message was applied once and in order, and got its own reply.
func (l *Load) checkSender(events []line, id uint64) {
	s, applied := &l.senders[id-1], 0
	for _, event := range events {
		if event.Sender != id {
			continue
		}
		if event.Sequence != uint64(applied+1) || applied >= len(s.replies) || s.replies[applied] != event {
			l.t.Fatalf("sender %d: %+v was applied as its message %d, of which %d have replies", id, event, applied+1, len(s.replies))
		}
		applied++
	}
	if uint64(applied) != s.sent || applied != len(s.replies) {
		l.t.Fatalf("sender %d sent %d, of which %d were applied and %d answered", id, s.sent, applied, len(s.replies))
	}
}

// checkTimers: each fired once, not early, in order, and before any message whose time had reached it.
func (l *Load) checkTimers(events []line) {
	pending := map[timers.ID]int64{}
	var lastFired, lastMessage line
	for _, event := range events {
		if event.Sender != 0 {
			if lastMessage = event; event.Timer != 0 {
				pending[event.Timer] = event.Deadline
			}
			continue
		}
		deadline, set := pending[event.Timer]
		overtaken := lastMessage.Time >= deadline && lastMessage.Timer != event.Timer
		if !set || deadline != event.Deadline || event.Time < deadline || deadline < lastFired.Deadline || overtaken {
			l.t.Fatalf("%+v fired (pending: %v), after timer %+v and message %+v", event, set, lastFired, lastMessage)
		}
		delete(pending, event.Timer)
		lastFired = event
	}
	if len(pending) > 0 || lastFired.Timer == 0 {
		l.t.Fatalf("%d timers never fired; the last that did is %+v", len(pending), lastFired)
	}
}
