// Package catalog is the registry's replicated state: instances, their health, and the
// timers that expire them.
//
// Each instance has at most one timer. While it passes a TTL check, that is its next
// heartbeat's deadline. While it is failing, that is its removal. While it is starting it has none.
package catalog

import (
	"encoding/json"
	"time"

	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

type catalog struct {
	clock     clock
	revision  uint64 // counts the changes of lists
	instances *btree.Map[schema.Slot, instance]
	tallies   *btree.Map[schema.Key, schema.Tally] `lockstep:"derived"`
}

// instance is held by value, and what it points to never changes, so a copy of the tree is frozen.
type instance struct {
	schema.Entry

	Timer timers.ID `json:"timer"`
	// Streak counts the TTL results in a row that speak against the present health.
	Streak int `json:"streak"`
	// Heard is the time of its last heartbeat.
	Heard time.Time `json:"heard,omitzero"`
	// Listing is the instance as a lookup shows it.
	Listing json.RawMessage `json:"listing"`
}

// New returns an empty catalog.
func New() service.ClusteredService {
	return &catalog{instances: new(btree.Map[schema.Slot, instance]), tallies: new(btree.Map[schema.Key, schema.Tally])}
}

// OnSessionMessage implements [service.ClusteredService].
func (cat *catalog) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	if err := schema.Require(s.Principal(), schema.Write); err != nil {
		return nil, err
	}
	var command schema.Command
	if err := json.Unmarshal(msg, &command); err != nil {
		return nil, schema.Invalid("the command", "is malformed")
	}
	var known bool
	var err error
	switch {
	case command.Register != nil:
		known, err = cat.register(c, command.Register)
	case command.Deregister != "":
		known = cat.remove(c, command.Deregister)
	case command.Heartbeat != nil:
		known, err = cat.heartbeat(c, command.Heartbeat)
	case command.Verdict != nil && s.IsLeaderTask():
		known = cat.judge(c, command.Verdict)
	case command.Verdict != nil:
		err = errTaskOnly()
	default:
		err = schema.Invalid("the command", "is unknown")
	}
	if err != nil {
		return nil, err
	}
	return schema.Encode(schema.Receipt{Known: known}), nil
}

// OnWatch implements [service.WatchGuard].
func (*catalog) OnWatch(_ service.Cluster, s service.Session, topic string) error {
	if topic == schema.TopicProbes && !s.IsLeaderTask() {
		return errTaskOnly()
	}
	return schema.Require(s.Principal(), schema.Read)
}

func errTaskOnly() error {
	return service.Errorf(schema.CodeForbidden, "only the registry's own prober may do this")
}

// period is how long the instance's timer runs, or zero if it needs none.
func (in *instance) period() time.Duration {
	switch {
	case in.Health == schema.Failing:
		return in.Check.DeregisterAfter.Duration()
	case in.Check.Probed():
		return 0
	default:
		return in.Check.Interval.Duration()
	}
}
