package testload

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/client"
)

// floodSize is that of each message of a [Flood].
const floodSize = 256 << 10

// Flood sends large messages, as the only sender to a new journal. Each must be applied once and in order.
type Flood struct {
	// Ctx ends with the test, or when it is stuck.
	Ctx context.Context

	t        *testing.T
	load     *Load
	pipeline *client.Pipeline
	message  []byte
	sent     uint64
	answered atomic.Uint64
}

// NewFlood dials, and sends nothing yet.
func NewFlood(t *testing.T, address string) *Flood {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	l := &Load{t: t, Ctx: ctx, address: address, options: []client.DialOption{client.WithSessionTimeout(patience)}}
	l.watcher = l.dial()
	f := &Flood{Ctx: ctx, t: t, load: l, message: append(line{Sequence: 1}.encode(), make([]byte, floodSize)...)}
	f.pipeline = l.watcher.Pipeline(func(reply []byte, err error) {
		if err == nil && decodeLine(reply).Number == f.answered.Load()+1 { // anything else shows as a missing reply
			f.answered.Add(1)
		}
	})
	return f
}

// Send sends at least this many bytes, as fast as the cluster allows. It stops at a message that is not sent.
func (f *Flood) Send(ctx context.Context, bytes int) error {
	for ; bytes > 0; bytes -= floodSize {
		if err := f.pipeline.Send(ctx, f.message); err != nil {
			return err
		}
		f.sent++
	}
	return nil
}

// Finish checks the replies, and that the members at these addresses apply every message.
func (f *Flood) Finish(addresses []string) {
	f.t.Helper()
	if err := f.pipeline.Flush(f.Ctx); err != nil || f.answered.Load() != f.sent {
		f.t.Fatalf("%d of %d messages got the right reply: %v", f.answered.Load(), f.sent, err)
	}
	for _, address := range addresses {
		f.load.Eventually(address+" has every message", func() bool {
			state, err := query(f.Ctx, f.load.watcher, client.StaleAt(address))
			return err == nil && state.Lines == f.sent
		})
	}
}
