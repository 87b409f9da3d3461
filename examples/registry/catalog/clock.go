package catalog

import (
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

// pulse is how often a timer is due while there are instances, and how late one must be to show an outage.
const pulse = time.Second

// clock knows when the registry last could not hear heartbeats. Most outages end with an
// election. One that does not, such as a pause of every member, makes the pulse late.
type clock struct {
	// Resumed is the end of the last outage. Every instance gets a full period after it.
	Resumed time.Time `json:"resumed"`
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
	if c.Time().Sub(t.Deadline) > pulse {
		k.Resumed = c.Time()
	}
	if t.ID == k.Pulse {
		if k.Pulse = 0; needed {
			k.start(c)
		}
	}
}
