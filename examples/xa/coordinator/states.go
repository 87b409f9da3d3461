package coordinator

import (
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

// decide is the commit point. The caller checks that t is undecided, and settles it afterwards.
func decide(c service.Cluster, t *transaction, decision protocol.Decision, reason string) {
	c.Timers().Cancel(t.Timer)
	t.Decision, t.Reason, t.Timer = decision, reason, 0
}

// settle follows every change: it brings the state, the duties and the retention up to date.
func (co *coordinator) settle(c service.Cluster, t *transaction) {
	if t.Decision == protocol.Undecided {
		return
	}
	if state := stateOf(t); state != t.State {
		t.State = state
		c.Publish(string(t.ID), statusOf(t, t.ID.Branch(0)))
		if state == protocol.Heuristic {
			c.Log().Error().Str("transaction", string(t.ID)).Str("decision", string(t.Decision)).
				Msg("heuristic outcome: a database did the opposite of the decision")
		}
	}
	co.index(t)
	switch done := cleared(t) && t.State != protocol.Heuristic; {
	case done && t.Timer == 0:
		t.Timer = c.Timers().Schedule(c.Time().Add(protocol.Retention), []byte(t.ID))
	case !done && t.Timer != 0:
		c.Timers().Cancel(t.Timer)
		t.Timer = 0
	}
}

// stateOf is the state machine of a decided transaction.
func stateOf(t *transaction) protocol.State {
	ended := true
	for _, b := range t.Branches {
		for _, part := range b.Parts {
			if part.Outcome != protocol.Undecided && part.Outcome != verdict(t, part.ID) {
				return protocol.Heuristic
			}
			ended = ended && (b.Finished || part.Outcome != protocol.Undecided)
		}
	}
	switch {
	case t.Decision == protocol.Commit && ended:
		return protocol.Committed
	case t.Decision == protocol.Commit:
		return protocol.Committing
	case ended:
		return protocol.Aborted
	default:
		return protocol.Aborting
	}
}

// verdict is what must happen to a part of t.
func verdict(t *transaction, id protocol.PartID) protocol.Decision {
	if t.Decision == protocol.Commit {
		if part := partOf(t, id); part == nil || part.Stray {
			return protocol.Abort
		}
	}
	return t.Decision
}

func cleared(t *transaction) bool {
	for _, b := range t.Branches {
		for _, part := range b.Parts {
			if !part.Cleared {
				return false
			}
		}
	}
	return true
}

// OnTimerEvent implements [service.ClusteredService].
func (co *coordinator) OnTimerEvent(c service.Cluster, timer timers.Timer) {
	t, _ := co.transactions.Get(protocol.GlobalID(timer.Payload))
	if t.Decision != protocol.Undecided || inherited(c, t.ID) {
		co.transactions.Delete(t.ID)
		return
	}
	t = co.edit(t)
	decide(c, t, protocol.Abort, "timed out before every branch had voted")
	co.settle(c, t)
}

func (co *coordinator) forget(_ service.Cluster, _ service.Caller, t *transaction, _ protocol.Request) error {
	if t.State != protocol.Heuristic {
		return service.Errorf(protocol.CodeWrongState, "%s is %s, and only a heuristic outcome needs forgetting", t.ID, t.State)
	}
	if !cleared(t) {
		return service.Errorf(protocol.CodeWrongState, "recovery has not yet finished all of %s, and needs the decision", t.ID)
	}
	co.transactions.Delete(t.ID)
	return nil
}
