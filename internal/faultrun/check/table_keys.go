package check

import (
	"fmt"

	"github.com/anishathalye/porcupine"
)

// cell is one key. A write of unknown outcome that never took effect is ordered after all else.
var cell = porcupine.Model{
	Init: func() any { return Absent },
	Step: func(state, input, _ any) (bool, any) {
		held, _ := state.(Value)
		a, _ := input.(*Access)
		unknown := a.Outcome == Unknown
		switch {
		case a.Verb == Get:
			return a.Value == held, held
		case a.Verb == Delete:
			return unknown || a.Hit == (held != Absent), Absent
		case a.Verb == Put:
			return true, a.Value
		case held == a.Old:
			return unknown || a.Hit, a.Value
		default:
			return unknown || !a.Hit, held
		}
	},
}

// keysAreLinearizable holds if each key's writes, gets and parts of scans have one order that respects real time.
func keysAreLinearizable(h *History) error {
	for key, accesses := range h.Table.byKey() {
		var history []porcupine.Operation
		for _, a := range accesses {
			if a.mayHaveWritten() || a.Outcome == Answered && a.Verb != StaleGet {
				history = append(history, porcupine.Operation{Input: a, Call: int64(a.Called), Return: int64(a.latest())})
			}
		}
		if result := porcupine.CheckOperationsTimeout(cell, history, searchTimeout); result != porcupine.Ok {
			return fmt.Errorf("the %d operations on key %s have no legal order: %s", len(history), key, result)
		}
	}
	return nil
}

// writesApplyOnce holds if every value that is read comes from a write that may have been applied, and
// none comes back once it has been replaced. A second compare-and-set shows as one that "failed" and is read.
func writesApplyOnce(h *History) error {
	var findings []string
	for key, accesses := range h.Table.byKey() {
		writes, firstRead := map[Value]*Access{}, map[Value]*Access{}
		for _, a := range accesses {
			if first := firstRead[a.Value]; a.mayHaveWritten() {
				writes[a.Value] = a
			} else if a.Verb == Get && a.Outcome == Answered && (first == nil || a.Returned < first.Returned) {
				firstRead[a.Value] = a
			}
		}
		for _, read := range accesses {
			if !read.reads() || read.Outcome != Answered || read.Value == Absent {
				continue
			}
			if write := writes[read.Value]; write == nil || write.Called > read.Returned {
				findings = append(findings, fmt.Sprintf("%s read %d from key %s, which no write had stored", read.Actor, read.Value, key))
			} else if read.Verb == Get && replacedBetween(firstRead[read.Value], read, accesses) {
				findings = append(findings, fmt.Sprintf("key %s had %d again at %v, after it had been replaced", key, read.Value, read.Returned))
			}
		}
	}
	return firstOf(findings)
}

// replacedBetween reports whether a key certainly held something else between two reads of one value.
func replacedBetween(first, later *Access, accesses []*Access) bool {
	for _, a := range accesses {
		if a.Called > first.Returned && a.latest() < later.Called && a.Value != first.Value && (a.mayHaveWritten() || a.Verb == Get && a.Outcome == Answered) {
			return true
		}
	}
	return false
}
