package replay

import (
	"fmt"
	"io"
	"time"

	"github.com/lockstep/lockstep/internal/machine"
)

// Window prints the callbacks in a range of positions, each with its outputs.
type Window struct {
	Out  io.Writer
	Span machine.Span

	// A rebuild after a panic runs callbacks again, which are not printed again.
	printed   uint64
	repeating bool
	undone    uint64
}

// Trace is for [machine.Controls]. It prints at once, so that a callback which
// crashes the process is the last line.
func (w *Window) Trace(step machine.Step) {
	if step.Position < w.Span.First || step.Position > w.Span.Last {
		return
	}
	switch {
	case step.Kind == machine.Called:
		if w.repeating = step.Position <= w.printed; !w.repeating {
			w.printed = step.Position
			fmt.Fprintf(w.Out, "%d  %s  %v\n", step.Position, step.Time.Format(time.RFC3339Nano), step)
		}
	case step.Kind == machine.Skipped && step.Position == w.printed && step.Position > w.undone:
		w.repeating, w.undone = false, step.Position
		fmt.Fprintf(w.Out, "    %v, and any outputs above are undone\n", step)
	case !w.repeating:
		fmt.Fprintf(w.Out, "    %v\n", step)
	}
}
