package servicetest

import (
	"bytes"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/machine"
)

// step is a log entry or a query, and what the live replica made of it.
type step struct {
	input []byte
	from  *machine.Caller // set for a query
	// callers is where the test took the step. Late steps have none, to save time.
	callers []uintptr

	trace  []machine.Step // of an entry
	hash   uint64         // of all outputs up to an entry's end
	answer []byte         // to a query, as a result record
}

// bytesPerUnit is how much data counts as one unit of work, as a callback or an output does.
const bytesPerUnit = 1024

// work is a measure of the step's cost that does not depend on the computer.
func (s *step) work() int {
	size := len(s.input) + len(s.answer)
	for _, traced := range s.trace {
		size += len(traced.Data)
	}
	return 1 + len(s.trace) + size/bytesPerUnit
}

func (s *step) noteCallers() {
	var callers [16]uintptr
	s.callers = slices.Clone(callers[:runtime.Callers(3, callers[:])])
}

// describe names the query, or the callback that made item i of the trace, and the test's lines.
func (s *step) describe(i int) string {
	text := "an entry with no callback"
	if s.from != nil {
		text = "OnQuery: " + machine.Quote(s.input)
	}
	for _, call := range slices.Backward(s.trace[:min(i+1, len(s.trace))]) {
		if call.Kind == machine.Called {
			text = fmt.Sprintf("%v (position %d, at %s)", call, call.Position, call.Time.Format(time.RFC3339Nano))
			break
		}
	}
	var lines []string
	for frames, more := runtime.CallersFrames(s.callers), len(s.callers) > 0; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasSuffix(frame.File, "_test.go") {
			lines = append(lines, fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line))
		}
	}
	if len(lines) > 0 {
		text += "\n  reached from " + strings.Join(lines, ", ")
	}
	return text
}

func sameOutput(a, b *machine.Step) bool {
	return a.Kind == b.Kind && a.Name == b.Name && a.Session == b.Session && a.Timer == b.Timer &&
		a.Deadline.Equal(b.Deadline) && bytes.Equal(a.Data, b.Data)
}
