package catalog

import (
	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

func (in *instance) become(c service.Cluster, health schema.Health, reason string) {
	if in.Health != health {
		in.Since = c.Time()
	}
	in.Health, in.Reason, in.Streak = health, reason, 0
}

func (cat *catalog) heartbeat(c service.Cluster, beat *schema.Heartbeat) (known bool, err error) {
	switch {
	case beat.ID == "":
		return false, schema.Invalid("id", "is missing")
	case !schema.IsCheckID(beat.ID):
		return false, schema.Invalid("id", "is %.80q: write key:address:port or key:protocol:address:port", beat.ID)
	case beat.Pass == nil:
		return false, schema.Invalid("pass", "is missing")
	}
	slot, known := schema.ResolveCheckID(beat.ID, cat.protocolOf)
	in, _ := cat.instances.Get(slot)
	if !known || in.Check.Probed() { // light-4j's client sends heartbeats for those too
		return known, nil
	}
	// A failing instance's streak needs no timer: a gap in its heartbeats shows at the next one.
	if in.Health == schema.Failing && c.Time().Sub(in.Heard) > in.Check.Interval.Duration() {
		in.Streak = 0
	}
	in.Heard = c.Time()
	switch {
	case !*beat.Pass && in.Health == schema.Failing: // which does not put off its removal
		in.Streak = 0
		cat.instances.Set(slot, in)
		return true, nil
	case !*beat.Pass:
		in.become(c, schema.Failing, "it reported a failure")
	case in.Health == schema.Passing || in.Streak+1 >= in.Check.Passes:
		in.become(c, schema.Passing, "")
	default:
		in.Streak++
	}
	cat.restart(c, slot, in)
	return true, nil
}

func (cat *catalog) protocolOf(slot schema.Slot) string {
	if in, found := cat.instances.Get(slot); found {
		return in.Protocol
	}
	return ""
}

func (cat *catalog) judge(c service.Cluster, verdict *schema.Verdict) (known bool) {
	in, known := cat.instances.Get(verdict.Slot)
	if !known || in.Generation != verdict.Generation {
		return false
	}
	health := schema.Failing
	if verdict.Pass {
		health = schema.Passing
	}
	if in.Health != health {
		in.become(c, health, verdict.Reason)
		cat.restart(c, verdict.Slot, in)
	}
	return true
}

// OnTimerEvent implements [service.ClusteredService].
func (cat *catalog) OnTimerEvent(c service.Cluster, t timers.Timer) {
	cat.clock.observe(c, t, cat.instances.Len() > 0)
	slot := schema.Slot(t.Payload)
	in, known := cat.instances.Get(slot)
	if !known { // it was the pulse
		return
	}
	if fresh := cat.clock.earliest(in.period()); fresh.After(c.Time()) {
		in.Timer = c.Timers().Schedule(fresh, t.Payload)
		cat.instances.Set(slot, in)
		return
	}
	if in.Health != schema.Passing {
		cat.remove(c, slot)
		return
	}
	if in.Streak++; in.Streak >= in.Check.Failures {
		in.become(c, schema.Failing, "its heartbeats stopped")
	}
	cat.restart(c, slot, in)
}
