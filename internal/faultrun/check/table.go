package check

import (
	"iter"
	"math"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
)

// Table is what the clients of a tablet store saw. The table began empty.
type Table struct {
	// Keys are all that anyone uses, in order.
	Keys     []string
	Accesses []*Access
	Scans    []*Scan
	// Reshapes are those that a client noticed, so there may have been more.
	Reshapes []Reshape
	// Verified is [History.Verified] for each tablet's group.
	Verified map[string][]admin.Verification
}

// Value is what a key holds. No two writes store the same one.
type Value int64

// Absent is the value of a key that has no row.
const Absent Value = 0

// Verb is a kind of [Access].
type Verb string

// Only a StaleGet may miss a write that has returned.
const (
	Get           Verb = "get"
	StaleGet      Verb = "stale get"
	Put           Verb = "put"
	Delete        Verb = "delete"
	CompareAndSet Verb = "compare-and-set"
)

// Access is a request on one key, and what came of it. A write that was committed on
// too few replicas is Answered, and one that the store says it never applied is NotSent.
type Access struct {
	Actor string
	Verb  Verb
	Key   string
	// Old is a compare-and-set's condition. Value is what a write stores, or a read found.
	Old, Value Value
	// Hit means that a delete found a row, or that a condition held.
	Hit              bool
	Called, Returned time.Duration
	Outcome          Outcome
	Error            string `json:",omitempty"`
}

func (a *Access) reads() bool { return a.Verb == Get || a.Verb == StaleGet }

// mayHaveWritten is false if the caller was told that nothing changed.
func (a *Access) mayHaveWritten() bool {
	return !a.reads() && (a.Outcome == Unknown || a.Outcome == Answered && (a.Verb != CompareAndSet || a.Hit))
}

// latest is the last time at which it can have taken effect.
func (a *Access) latest() time.Duration {
	if a.Outcome == Unknown {
		return math.MaxInt64
	}
	return a.Returned
}

// Scan is a scan from Start up to End, which is empty for no end.
type Scan struct {
	Actor            string
	Start, End       string
	Stale            bool
	Called, Returned time.Duration
	Rows             []Row
	// Complete is false if it failed after these rows.
	Complete bool
}

// Row is one that a scan yielded.
type Row struct {
	Key   string
	Value Value
}

func (s *Scan) spans(key string) bool { return key >= s.Start && (s.End == "" || key < s.End) }

// Change is a kind of [Reshape].
type Change string

// A Move is a group's gaining a voter.
const (
	Split Change = "split"
	Merge Change = "merge"
	Move  Change = "move"
)

// Reshape is a change that had been made to a tablet's group by the time At.
type Reshape struct {
	Change Change
	Group  string
	At     time.Duration
}

func (t *Table) answered() (count int) {
	for _, a := range t.Accesses {
		if a.Outcome == Answered {
			count++
		}
	}
	for _, s := range t.Scans {
		if s.Complete {
			count++
		}
	}
	return count
}

// readsOf returns a scan as a read of each key that it passed, whether or not that had a row.
func (t *Table) readsOf(s *Scan) (reads []*Access) {
	verb, found, reached := Get, map[string]Value{}, ""
	if s.Stale {
		verb = StaleGet
	}
	for _, row := range s.Rows {
		found[row.Key], reached = row.Value, row.Key
	}
	for _, key := range t.Keys {
		if s.spans(key) && (s.Complete || key <= reached) {
			reads = append(reads, &Access{Actor: s.Actor, Verb: verb, Key: key, Value: found[key], Called: s.Called, Returned: s.Returned, Outcome: Answered})
		}
	}
	return reads
}

// byKey yields each key with all its accesses, those of scans included.
func (t *Table) byKey() iter.Seq2[string, []*Access] {
	of := map[string][]*Access{}
	for _, a := range t.Accesses {
		of[a.Key] = append(of[a.Key], a)
	}
	for _, s := range t.Scans {
		for _, a := range t.readsOf(s) {
			of[a.Key] = append(of[a.Key], a)
		}
	}
	return func(yield func(string, []*Access) bool) {
		for _, key := range t.Keys {
			if !yield(key, of[key]) {
				return
			}
		}
	}
}
