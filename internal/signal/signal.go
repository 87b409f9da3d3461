// Package signal wakes a goroutine that waits for work.
package signal

// Signal is received from by one goroutine. Notifications that arrive while it
// is busy merge into one.
type Signal chan struct{}

// New returns a signal that is not yet notified.
func New() Signal { return make(Signal, 1) }

// Notify never blocks. On a nil signal it does nothing.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
