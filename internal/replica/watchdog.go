package replica

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/rebuild"
)

// watchdogLooks must all find the same callback. They are counted, not timed,
// so a pause of the whole process is no hang.
const watchdogLooks = 10

// Hang is a callback that does not return.
type Hang struct {
	// Position is 0 for a query or a snapshot.
	Position uint64
	After    time.Duration

	group string
}

func (h *Hang) Error() string {
	if h.Position == 0 {
		return fmt.Sprintf("the service has been in a query or a snapshot for over %v: if it does not return, restart this member", h.After)
	}
	return fmt.Sprintf("the service has been in the callback at position %d for over %v: if it does not return, restart every member with %s",
		h.Position, h.After, rebuild.SkipFlag(h.group, h.Position))
}

// Hang returns the present hang, or nil.
func (r *Replica) Hang() *Hang { return r.hang.Load() }

// Watchdog looks for hangs until ctx ends. It needs Controls.Running.
func (r *Replica) Watchdog(ctx context.Context, timeout time.Duration) {
	type sighting struct{ position, read uint64 }
	ticker := time.NewTicker(timeout / watchdogLooks)
	defer ticker.Stop()
	var last sighting
	for looks := 0; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		now := sighting{atomic.LoadUint64(r.config.Controls.Running), r.reading.Load()}
		if looks++; now != last || now == (sighting{}) {
			if looks, last = 0, now; r.hang.Swap(nil) != nil {
				r.attention.Notify()
			}
		} else if looks == watchdogLooks {
			hang := &Hang{Position: now.position, After: timeout, group: r.config.Group}
			r.config.Log.Error().Uint64("position", now.position).Bytes("stack", callbackStacks()).Msg(hang.Error())
			r.hang.Store(hang)
			r.attention.Notify()
		}
	}
}

// callbackStacks returns the stack of each goroutine that is inside a machine.
func callbackStacks() (stacks []byte) {
	all := make([]byte, 16<<20)
	for stack := range bytes.SplitSeq(all[:runtime.Stack(all, true)], []byte("\n\n")) {
		if bytes.Contains(stack, []byte("internal/machine.")) {
			stacks = append(append(stacks, stack...), '\n')
		}
	}
	return stacks
}

// noteReading shows the watchdog a new use of the machine outside the log. r.mu is held.
func (r *Replica) noteReading() {
	r.reads++
	r.reading.Store(r.reads)
}

// livelyWriter keeps a long snapshot that is making progress from passing for a hang.
type livelyWriter struct {
	r   *Replica
	out io.Writer
}

func (w livelyWriter) Write(p []byte) (int, error) {
	w.r.noteReading()
	return w.out.Write(p)
}
