package check

import (
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
)

// The accesses of the sound table, in the order in which they happen.
const (
	putA = iota
	putB
	readFirst
	swapB
	failedSwap
	readSecond
	readStale
	unknownPut
	readThird
	putC
	deleteC
)

// soundTable returns a history with one request at a time, the last of which is a scan.
func soundTable() *History {
	t := &Table{Keys: []string{"a", "b", "c"}, Verified: map[string][]admin.Verification{"tablet-1": make([]admin.Verification, 3)}}
	t.Accesses = []*Access{
		putA:       {Verb: Put, Key: "a", Value: 1},
		putB:       {Verb: Put, Key: "b", Value: 2},
		readFirst:  {Verb: Get, Key: "b", Value: 2},
		swapB:      {Verb: CompareAndSet, Key: "b", Old: 2, Value: 3, Hit: true},
		failedSwap: {Verb: CompareAndSet, Key: "b", Old: 2, Value: 4},
		readSecond: {Verb: Get, Key: "b", Value: 3},
		readStale:  {Verb: StaleGet, Key: "b", Value: 2},
		unknownPut: {Verb: Put, Key: "b", Value: 5},
		readThird:  {Verb: Get, Key: "b", Value: 3}, // that put is applied only after its caller has given up
		putC:       {Verb: Put, Key: "c", Value: 6},
		deleteC:    {Verb: Delete, Key: "c", Hit: true},
	}
	for i, a := range t.Accesses {
		a.Called, a.Returned, a.Outcome = time.Duration(2*i), time.Duration(2*i+1), Answered
	}
	t.Accesses[unknownPut].Outcome = Unknown
	t.Scans = []*Scan{{Called: 100, Returned: 101, Rows: []Row{{"a", 1}, {"b", 5}}, Complete: true}}
	return &History{Table: t, Verified: make([]admin.Verification, 3)}
}

func TestASoundTablePasses(t *testing.T) {
	h := soundTable()
	h.Table.Scans = append(h.Table.Scans,
		&Scan{Called: 102, Returned: 103},                                     // it failed at once
		&Scan{Called: 104, Returned: 105, Start: "c", Complete: true},         // its range is empty
		&Scan{Called: 106, Returned: 107, Stale: true, Rows: []Row{{"b", 2}}}, // it is from the past
	)
	if violations := All(h); len(violations) > 0 {
		t.Fatal(violations)
	}
}

func TestEachTableCheckerFindsWhatBreaksItsProperty(t *testing.T) {
	for _, c := range []struct {
		checker, breach string
		spoil           func(*Table)
	}{
		{"linearizable", "a stale get", func(t *Table) { t.Accesses[readStale].Verb = Get }},
		{"linearizable", "two winners of one condition", func(t *Table) { t.Accesses[failedSwap].Hit = true }},
		{"linearizable", "a lost row", func(t *Table) { t.Accesses[deleteC].Hit = false }},
		{"linearizable", "a stale scan of a busy key", func(t *Table) { t.Scans[0].Rows[1].Value = 2 }},
		{"applied once", "a put that comes back", func(t *Table) { t.Accesses[readThird].Value = 2 }},
		{"applied once", "a repeat that fails its own condition", func(t *Table) { t.Accesses[swapB].Hit = false }},
		{"applied once", "a write that was not sent", func(t *Table) { t.Accesses[unknownPut].Outcome = NotSent }},
		{"applied once", "a stale get of another key's value", func(t *Table) { t.Accesses[readStale].Value = 1 }},
		{"scans", "a lost key", func(t *Table) { t.Scans[0].Rows = t.Scans[0].Rows[1:] }},
		{"scans", "a doubled key", func(t *Table) { t.Scans[0].Rows = append(t.Scans[0].Rows, Row{"b", 5}) }},
		{"scans", "a deleted key", func(t *Table) { t.Scans[0].Rows = append(t.Scans[0].Rows, Row{"c", 6}) }},
		{"scans", "a change of order", func(t *Table) { slices.Reverse(t.Scans[0].Rows) }},
		{"scans", "a key past the end", func(t *Table) { t.Scans[0].End = "b" }},
		{"replicas equal", "another state", func(t *Table) { t.Verified["tablet-1"][2].State = "other" }},
	} {
		h := soundTable()
		c.spoil(h.Table)
		if violations := All(h); !slices.ContainsFunc(violations, func(v Violation) bool { return v.Checker == c.checker }) {
			t.Errorf("%q missed %s; the findings are %v", c.checker, c.breach, violations)
		}
	}
}
