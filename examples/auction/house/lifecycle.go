package house

import (
	"encoding/binary"
	"time"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

// Retention is how long a closed auction stays listed.
const Retention = 60 * time.Second

// scheduleLifecycle sets an auction's three timers. Each fires once and in order,
// and moves the auction on one step, so a payload need hold only the id.
func scheduleLifecycle(c service.Cluster, id int64, start, end time.Time) {
	payload := binary.BigEndian.AppendUint64(nil, uint64(id))
	c.Timers().Schedule(start, payload)
	c.Timers().Schedule(end, payload)
	c.Timers().Schedule(end.Add(Retention), payload)
}

// OnTimerEvent implements [service.ClusteredService].
func (h *house) OnTimerEvent(c service.Cluster, t timers.Timer) {
	id := int64(binary.BigEndian.Uint64(t.Payload))
	auction, _ := h.auctions.Get(id) // only its last timer removes it
	switch auction.Status {
	case schema.StatusPRE_OPEN:
		auction.Status = schema.StatusOPEN
		h.commitUpdate(c, &auction)
	case schema.StatusOPEN:
		auction.Status = schema.StatusCLOSED
		h.commitUpdate(c, &auction)
	case schema.StatusCLOSED:
		h.auctions.Delete(id)
	}
}
