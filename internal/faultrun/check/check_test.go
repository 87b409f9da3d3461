package check

import (
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/faultrun/ledger"
)

// The records of the sound history, by their place in its ledger.
const (
	elected = iota
	firstSwap
	secondSwap
	scheduled
	echoed
	fired
	reelected
)

// sound returns a history in which one actor does each thing once, a millisecond apart.
func sound() *History {
	h := &History{Began: time.Unix(0, 0), Healed: time.Second, Ended: 2 * time.Second, Verified: make([]admin.Verification, 3), Members: []Member{{ID: 1}}}
	deadline := int64(fired * time.Millisecond)
	h.Ledger = []ledger.Record{
		elected:    {Request: ledger.Request{Op: ledger.NewLeader}, Result: 2},
		firstSwap:  {Request: ledger.Request{Op: ledger.Swap, Actor: "a", Value: 7}},
		secondSwap: {Request: ledger.Request{Op: ledger.Swap, Actor: "a", Value: 8}, Result: 7},
		scheduled:  {Request: ledger.Request{Op: ledger.Schedule, Actor: "a"}, Result: 1, Deadline: deadline},
		echoed:     {Request: ledger.Request{Op: ledger.Echo, Actor: "a"}},
		fired:      {Request: ledger.Request{Op: ledger.Fired, Timer: 1}, Deadline: deadline},
		reelected:  {Request: ledger.Request{Op: ledger.NewLeader}, Result: 3},
	}
	for i := range h.Ledger {
		r, at := &h.Ledger[i], time.Duration(i)*time.Millisecond
		if r.Index, r.Digest, r.Time = uint64(i+1), uint64(100+i), int64(at); r.Actor != "" {
			r.Number = uint64(i)
			h.Operations = append(h.Operations, &Operation{r.Request, Message, at - 1, at + 1, Answered, *r})
		}
	}
	h.Streams = []*Stream{{First: h.Ledger[firstSwap], Events: slices.Clone(h.Ledger[secondSwap:])}}
	h.Echoes = map[string][]ledger.Record{"a": {h.Ledger[echoed]}}
	return h
}

func (h *History) operation(place int) *Operation { return h.Operations[place-1] }

func (h *History) addQuery(via Via, sees uint64) {
	request := ledger.Request{Op: ledger.Read, Actor: "b"}
	reply := h.Ledger[reelected]
	reply.Request, reply.Result = request, sees
	h.Operations = append(h.Operations, &Operation{request, via, time.Second, time.Second + 1, Answered, reply})
}

func TestASoundHistoryPasses(t *testing.T) {
	h := sound()
	h.addQuery(Query, 8)
	h.addQuery(StaleQuery, 7)
	h.Members[0] = Member{DiskFailed: true, Exits: []string{"write: input/output error"}}
	if violations := All(h); len(violations) > 0 {
		t.Fatal(violations)
	}
}

func TestEachCheckerFindsWhatBreaksItsProperty(t *testing.T) {
	for _, c := range []struct {
		checker, breach string
		spoil           func(*History)
	}{
		{"linearizable", "a stale query", func(h *History) { h.addQuery(Query, 7) }},
		{"linearizable", "a lost write", func(h *History) { h.operation(secondSwap).Reply.Result = 0 }},
		{"applied once", "a repeat", func(h *History) { h.Ledger[secondSwap].Request = h.Ledger[firstSwap].Request }},
		{"applied once", "a change of order", func(h *History) { slices.Reverse(h.Ledger[firstSwap:scheduled]) }},
		{"applied once", "a message that was not sent", func(h *History) { h.operation(echoed).Outcome = NotSent }},
		{"applied once", "a skipped message", func(h *History) {
			h.operation(firstSwap).Outcome, h.operation(firstSwap).Reply, h.Ledger[firstSwap].Request = Unknown, ledger.Record{}, ledger.Request{}
		}},
		{"delivered once", "another's reply", func(h *History) { h.operation(echoed).Reply = h.Ledger[scheduled] }},
		{"delivered once", "a repeated event", func(h *History) { h.Echoes["a"] = append(h.Echoes["a"], h.Ledger[echoed]) }},
		{"delivered once", "a lost event", func(h *History) { h.Echoes["a"] = nil }},
		{"delivered once", "an ended session", func(h *History) { h.Mishaps = []string{"the session has ended"} }},
		{"durable", "a rewritten record", func(h *History) { h.Ledger[echoed].Digest++ }},
		{"durable", "a lost tail", func(h *History) { h.Ledger = h.Ledger[:echoed] }},
		{"watchers", "a gap in the ledger", func(h *History) { h.Ledger = slices.Delete(h.Ledger, 1, 2) }},
		{"watchers", "a missed first event", func(h *History) { h.Streams[0].Events = h.Streams[0].Events[1:] }},
		{"time", "a step back", func(h *History) { h.Ledger[reelected].Time = 0 }},
		{"time", "a leap ahead", func(h *History) { h.Began = h.Began.Add(-time.Minute) }},
		{"time", "a standstill", func(h *History) { h.Began = h.Began.Add(time.Minute) }},
		{"timers", "an early one", func(h *History) { h.Ledger[fired].Time-- }},
		{"timers", "a repeat", func(h *History) { h.Ledger[reelected] = h.Ledger[fired] }},
		{"timers", "a lost one", func(h *History) { h.Ledger = h.Ledger[:fired] }},
		{"timers", "an overtaken one", func(h *History) { h.Ledger[echoed].Time = h.Ledger[fired].Time }},
		{"timers", "a cancelled one", func(h *History) {
			h.Ledger[echoed].Op, h.Ledger[echoed].Timer, h.Ledger[echoed].Result = ledger.Cancel, 1, 1
		}},
		{"fencing", "an old term", func(h *History) { h.Ledger[reelected].Result = 1 }},
		{"replicas equal", "another state", func(h *History) { h.Verified[2].State = "other" }},
		{"no divergence alarm", "an alarm", func(h *History) { h.Members[0].Log = "the outputs of member 1 differed from the cluster's" }},
		{"no crash", "a panic", func(h *History) { h.Members[0].Log = "start\npanic: oh\n" }},
		{"no crash", "an exit with no excuse", func(h *History) { h.Members[0].Exits = []string{"the log is damaged"} }},
		{"no crash", "damage with no cause", func(h *History) { h.Members[0].Log = "the member's files are damaged" }},
		{"progress", "a stuck client", func(h *History) { h.Stuck = []string{"a has no answer"} }},
	} {
		h := sound()
		c.spoil(h)
		if violations := All(h); !slices.ContainsFunc(violations, func(v Violation) bool { return v.Checker == c.checker }) {
			t.Errorf("%q missed %s; the findings are %v", c.checker, c.breach, violations)
		}
	}
}
