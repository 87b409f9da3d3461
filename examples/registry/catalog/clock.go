package catalog

import (
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

const (
	// pulse is how often a timer is due while there are instances, and how late one must be to show a stall.
	pulse = 250 * time.Millisecond
	// outage is how late a timer must be to show an outage.
	outage = time.Second
	// stallGrace is the most that a stall gives. A full period would let a busy machine put off every expiry.
	stallGrace = 2 * time.Second
)

// clock knows when the registry last could not hear heartbeats. Most outages end with an
// election. One that does not, such as a pause of every member, makes the pulse late.
type clock struct {
	// Resumed is the end of the last outage. Every instance gets a full period after it.
	Resumed time.Time `json:"resumed"`
	// Stalled is the end of the last stall that was too short for that.
	Stalled time.Time `json:"stalled"`
	Pulse   timers.ID `json:"pulse"`
}

// OnNewLeader implements [service.LeaderObserver].
func (cat *catalog) OnNewLeader(c service.Cluster, _ uint64) { cat.clock.Resumed = c.Time() }

func (k *clock) start(c service.Cluster) {
	if k.Pulse == 0 {
		k.Pulse = c.Timers().Schedule(c.Time().Add(pulse), nil)
	}
}

// observe sees every timer. The pulse stops when it is not needed, so an empty registry writes nothing.
func (k *clock) observe(c service.Cluster, t timers.Timer, needed bool) {
	if late := c.Time().Sub(t.Deadline); late > outage {
		k.Resumed = c.Time()
	} else if late > pulse {
		k.Stalled = c.Time()
	}
	if t.ID == k.Pulse {
		if k.Pulse = 0; needed {
			k.start(c)
		}
	}
}

// earliest is when a timer of this period may take effect.
func (k *clock) earliest(period time.Duration) time.Time {
	resumed, stalled := k.Resumed.Add(period), k.Stalled.Add(min(period, stallGrace))
	if stalled.After(resumed) {
		return stalled
	}
	return resumed
}
