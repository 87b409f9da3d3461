package ingress

import (
	"time"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

const (
	sweepInterval = 250 * time.Millisecond
	// failoverGrace is the time that clients get to find a new leader.
	failoverGrace = 3 * time.Second
	// closedLinger is how long a closed session's output waits for its client.
	closedLinger = time.Minute
)

// expireSilentSessions closes and forgets sessions, through the log, until the
// epoch ends. Keep-alives stay out of the log, so silence is known only here.
// It is counted in sweeps, not by the clock, and from nothing in each epoch:
// neither an outage nor a pause of this process expires anybody.
func (e *epoch) expireSilentSessions() {
	silence := map[service.SessionID]time.Duration{}
	for start := -failoverGrace; ; start = 0 {
		var expired, forgotten []service.SessionID
		_ = e.config.Replica.Read(func(m *machine.Machine) { // the epoch is about to end if it fails
			heard, previous := e.takeHeard(), silence
			silence = make(map[service.SessionID]time.Duration, len(previous))
			for s := range m.AllSessions() {
				silent, known := previous[s.ID()]
				switch {
				case heard[s.ID()]:
					silent = 0
				case known:
					silent += sweepInterval
				default:
					silent = start
				}
				silence[s.ID()] = silent
				if _, closed := s.Closed(); !closed && silent >= s.Timeout() {
					expired = append(expired, s.ID())
				} else if closed && silent-closedLinger >= s.Timeout() {
					forgotten = append(forgotten, s.ID())
				}
			}
		})
		if len(expired)+len(forgotten) > 0 {
			_ = e.commit(func(c *control) { // it fails only when the epoch ends
				c.expired = append(c.expired, expired...)
				c.forgotten = append(c.forgotten, forgotten...)
			})
		}
		select {
		case <-time.After(sweepInterval):
		case <-e.ctx.Done():
			return
		}
	}
}
