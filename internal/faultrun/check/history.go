// Package check judges the history of a fault run. Each checker holds one property.
package check

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/faultrun/ledger"
)

// History is all that was seen from outside the cluster.
type History struct {
	// Began is the true time from which the durations in a history count.
	Began time.Time
	// Operations are in the order in which each actor sent them.
	Operations []*Operation
	// Ledger is what a watcher saw from before the first operation to after the last.
	Ledger []ledger.Record
	// Streams are the other watches, and Echoes each actor's own stream.
	Streams []*Stream
	Echoes  map[string][]ledger.Record
	// Table is set, in place of those, in a run of the tablet store.
	Table *Table `json:",omitempty"`
	// Mishaps are errors that a client should never get.
	Mishaps []string

	// Healed is when the last fault ended, and Ended when the last record was read.
	Healed, Ended time.Duration
	// Stuck says what had not recovered in time.
	Stuck []string

	// Verified is each member's hash of its state, at one position, at the end.
	Verified []admin.Verification
	Members  []Member
}

// Outcome is what the caller of an operation was told.
type Outcome string

// An operation is Unknown until it returns.
const (
	Answered Outcome = "answered"
	NotSent  Outcome = "not sent"
	Unknown  Outcome = "unknown"
)

// Via is how an operation was sent.
type Via string

// A Message is a call, a pipelined send or a watch.
const (
	Message    Via = "message"
	Query      Via = "query"
	StaleQuery Via = "stale query"
)

// Operation is a request and what came of it.
type Operation struct {
	Request          ledger.Request
	Via              Via
	Called, Returned time.Duration
	Outcome          Outcome
	Reply            ledger.Record
}

// Stream is a watch: its reply, and the events after it.
type Stream struct {
	First  ledger.Record
	Events []ledger.Record
}

// Member is what a member's processes said, and what was done to its disk.
type Member struct {
	ID  uint64
	Log string `json:"-"`
	// Exits are the reasons for which it stopped by itself.
	Exits                        []string
	DiskFailed, Damaged, Removed bool
}

// Violation is a checker's finding.
type Violation struct {
	Checker string
	Err     error
}

func (v Violation) Error() string { return v.Checker + ": " + v.Err.Error() }

type checker struct {
	name  string
	check func(*History) error
}

var (
	ledgerCheckers = []checker{
		{"linearizable", linearizable},
		{"applied once", appliedOnce},
		{"delivered once", deliveredOnce},
		{"durable", durable},
		{"watchers", watchersMissNothing},
		{"time", timeIsSound},
		{"timers", timersFireOnce},
		{"fencing", termsRise},
	}
	tableCheckers = []checker{
		{"linearizable", keysAreLinearizable},
		{"applied once", writesApplyOnce},
		{"scans", scansAreWhole},
		{"no stray error", func(h *History) error { return firstOf(h.Mishaps) }},
	}
	clusterCheckers = []checker{
		{"replicas equal", replicasEqual},
		{"no divergence alarm", noDivergenceAlarm},
		{"no crash", noCrash},
		{"progress", progressResumes},
	}
)

// Names lists the checkers.
func Names() (names []string) {
	for _, checker := range slices.Concat(ledgerCheckers, tableCheckers, clusterCheckers) {
		if !slices.Contains(names, checker.name) {
			names = append(names, checker.name)
		}
	}
	return names
}

// All returns the first finding of each checker for this kind of history.
func All(h *History) (violations []Violation) {
	own := ledgerCheckers
	if h.Table != nil {
		own = tableCheckers
	}
	for _, checker := range slices.Concat(own, clusterCheckers) {
		if err := checker.check(h); err != nil {
			violations = append(violations, Violation{checker.name, err})
		}
	}
	return violations
}

// Answered counts the requests that were.
func (h *History) Answered() (count int) {
	for _, op := range h.Operations {
		if op.Outcome == Answered {
			count++
		}
	}
	if h.Table != nil {
		count += h.Table.answered()
	}
	return count
}

// at returns the ledger's record with this index, if the watcher saw that far.
func (h *History) at(index uint64) (ledger.Record, bool) {
	if len(h.Ledger) == 0 || index < h.Ledger[0].Index || index-h.Ledger[0].Index >= uint64(len(h.Ledger)) {
		return ledger.Record{}, false
	}
	return h.Ledger[index-h.Ledger[0].Index], true
}

// complete means that the ledger was read to its end, so what it lacks did not happen.
func (h *History) complete() bool { return h.Ended > 0 }

func (h *History) unixNano(at time.Duration) int64 { return h.Began.Add(at).UnixNano() }

// firstOf is nil if there are no findings.
func firstOf(findings []string) error {
	switch len(findings) {
	case 0:
		return nil
	case 1:
		return errors.New(findings[0])
	default:
		return fmt.Errorf("%s (and %d more)", findings[0], len(findings)-1)
	}
}
