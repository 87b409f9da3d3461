// Package wallclock runs code under a wall clock of the caller's choice.
package wallclock

import (
	"testing"
	"testing/synctest"
	"time"
)

// Earliest is the first time that [At] can show.
var Earliest = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// At runs f on a goroutine for which [time.Now] stands at now, and passes on its
// panic. It reports false, without running f, if the caller is itself in a
// synctest bubble, since those do not nest.
func At(now time.Time, f func()) (ran bool) {
	var panicked any
	done := make(chan bool, 2)
	go func() {
		// Test panics if it is nested, or if f leaves goroutines behind.
		defer func() { _ = recover(); done <- false }()
		// A blank T, because a real one is refused during its cleanup, and a benchmark has none.
		synctest.Test(new(testing.T), func(*testing.T) {
			defer func() { panicked = recover(); done <- true }()
			time.Sleep(time.Until(now)) // takes no real time
			f()
		})
	}()
	if ran = <-done; panicked != nil {
		panic(panicked)
	}
	return ran
}
