package check

import (
	"fmt"
	"slices"
)

// scansAreWhole holds if each scan yields keys of its range in rising order, and so none
// twice. Unless it is stale, it also has exactly the rows of the keys that were stable meanwhile.
func scansAreWhole(h *History) error {
	writes := map[string][]*Access{}
	for _, a := range h.Table.Accesses {
		if a.mayHaveWritten() {
			writes[a.Key] = append(writes[a.Key], a)
		}
	}
	var findings []string
	for _, s := range h.Table.Scans {
		find := func(format string, args ...any) {
			findings = append(findings, fmt.Sprintf("the scan of %s at %v %s", s.Actor, s.Called, fmt.Sprintf(format, args...)))
		}
		for i, row := range s.Rows {
			if !s.spans(row.Key) || !slices.Contains(h.Table.Keys, row.Key) {
				find("has the key %s, which is not in its range", row.Key)
			} else if i > 0 && row.Key <= s.Rows[i-1].Key {
				find("has the key %s after %s", row.Key, s.Rows[i-1].Key)
			}
		}
		for _, read := range h.Table.readsOf(s) {
			if held, stable := stableDuring(s, writes[read.Key]); stable && !s.Stale && read.Value != held {
				find("has %d for key %s, which held %d throughout", read.Value, read.Key, held)
			}
		}
	}
	return firstOf(findings)
}

// stableDuring returns what a key held, if one write was certainly its last from before a scan until after it.
func stableDuring(s *Scan, writes []*Access) (held Value, stable bool) {
	var last *Access
	for _, w := range writes {
		if w.Called <= s.Returned && (last == nil || w.Called > last.Called) {
			last = w
		}
	}
	if last == nil {
		return Absent, true
	}
	rival := func(w *Access) bool { return w != last && w.Called <= s.Returned && w.latest() >= last.Called }
	return last.Value, last.latest() < s.Called && !slices.ContainsFunc(writes, rival)
}
