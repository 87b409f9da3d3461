package catalog

import (
	"bytes"
	"strings"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/service"
)

func (cat *catalog) register(c service.Cluster, r *schema.Registration) (known bool, err error) {
	if err := r.Validate(); err != nil {
		return false, err
	}
	r.Check = r.Check.WithDefaults()
	r.Check.ID = ""
	r.Address = strings.Trim(r.Address, "[]")
	slot := r.Slot()
	old, known := cat.instances.Get(slot)
	switch tally, _ := cat.tallies.Get(r.Key()); {
	case !known && tally.Instances >= schema.MaxInstancesPerKey:
		return false, service.Errorf(schema.CodeFull, "%s has its limit of %d instances", r.Key(), schema.MaxInstancesPerKey)
	case !known && cat.instances.Len() >= schema.MaxInstances:
		return false, service.Errorf(schema.CodeFull, "the registry has its limit of %d instances", schema.MaxInstances)
	}

	in := old
	in.Registration, in.Listing, in.Streak = r, schema.Encode(r.Instance), 0
	// What the probes have found still holds if they go on as before.
	if !known || old.Check != r.Check || old.Protocol != r.Protocol {
		in.Generation = c.NextID()
		if r.Check.Probed() {
			in.become(c, schema.Starting, "")
			c.Publish(schema.TopicProbes, schema.Encode(schema.ProbeOrder{Slot: slot, Entry: &in.Entry}))
		} else if known {
			endProbes(c, slot, &old)
		}
	}
	if !r.Check.Probed() {
		in.become(c, schema.Passing, "")
	}
	cat.restart(c, slot, in)
	cat.clock.start(c)
	return known, nil
}

// restart stores the instance with a full period on its timer, and announces any change of its key's list.
func (cat *catalog) restart(c service.Cluster, slot schema.Slot, in instance) {
	if period := in.period(); period == 0 {
		c.Timers().Cancel(in.Timer)
		in.Timer = 0
	} else if deadline := c.Time().Add(period); !c.Timers().Reschedule(in.Timer, deadline) {
		in.Timer = c.Timers().Schedule(deadline, []byte(slot))
	}
	old, known := cat.instances.Set(slot, in)
	if !known || old.Health != in.Health {
		cat.count(slot.Key(), &old, &in)
	}
	if !bytes.Equal(old.listed(), in.listed()) {
		cat.announce(c, slot.Key())
	}
}

func (cat *catalog) remove(c service.Cluster, slot schema.Slot) (known bool) {
	old, known := cat.instances.Delete(slot)
	if !known {
		return false
	}
	c.Timers().Cancel(old.Timer)
	cat.count(slot.Key(), &old, &instance{})
	endProbes(c, slot, &old)
	if old.Health == schema.Passing {
		cat.announce(c, slot.Key())
	}
	return true
}

// maxEventList is the size from which a list is left out of its event, for those who want it to read.
const maxEventList = 8 << 10

func (cat *catalog) announce(c service.Cluster, key schema.Key) {
	cat.revision++
	change := schema.Change{Revision: cat.revision, Key: key}
	if list := cat.appendListUpTo(nil, key, maxEventList); len(list) < maxEventList {
		change.List = list
	}
	c.Publish(schema.TopicLists, change.Bytes())
}

func endProbes(c service.Cluster, slot schema.Slot, old *instance) {
	if old.Check.Probed() {
		c.Publish(schema.TopicProbes, schema.Encode(schema.ProbeOrder{Slot: slot}))
	}
}

// listed is the instance's part of a lookup.
func (in *instance) listed() []byte {
	if in.Health != schema.Passing {
		return nil
	}
	return in.Listing
}

// count follows an instance's change. The zero instance stands for none.
func (cat *catalog) count(key schema.Key, from, to *instance) {
	tally, _ := cat.tallies.Get(key)
	tally.Key = key
	tally.Instances += one(to.Registration != nil) - one(from.Registration != nil)
	tally.Passing += one(to.Health == schema.Passing) - one(from.Health == schema.Passing)
	if tally.Instances == 0 {
		cat.tallies.Delete(key)
	} else {
		cat.tallies.Set(key, tally)
	}
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
