// Package egress delivers replies and events to connected clients.
//
// It only reads. Outputs are replicated state, which client acknowledgements
// trim through the log, so any leader can resume where a client says it stopped.
// A node uses this package; services and clients do not.
package egress

import (
	"context"
	"errors"
	"sync"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/internal/signal"
	"github.com/lockstep/lockstep/service"
)

// maxWriteSize is about how much one pass copies out of the machine.
const maxWriteSize = 4 * wire.MaxChunkSize

// ErrForgotten means that the session ended so long ago that its output is gone.
var ErrForgotten = errors.New("it expired or was closed while the client was cut off")

var errOutOfStep = errors.New("the client has acknowledged results that it was not sent")

// Window returns how far past its credit base a session may send, given how
// many of its bytes the log has just received.
type Window func(advance uint64) uint64

// Deliver sends a session's output from where the client stopped: as welcome
// says for results, and received for events. It returns nil once it has sent a closed session's last output.
func Deliver(ctx context.Context, r *replica.Replica, c *conn.Conn, welcome *fb.WelcomeT, received []*fb.StreamPositionT, window Window) error {
	d := delivery{id: welcome.Session, window: window, sent: welcome.ResultsOffset, streams: map[uint64]*streamPosition{}}
	for _, position := range received {
		d.streams[position.Stream] = &streamPosition{sent: position.Number}
	}
	wake := signal.New()
	defer r.Watch(d.id, wake)()
	for {
		more, closed, err := d.sendNew(r, c)
		if err != nil || closed {
			return err
		}
		if more {
			continue
		}
		select {
		case <-wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// delivery is what one connection has been sent.
type delivery struct {
	id     service.SessionID
	window Window

	sent     uint64 // the offset in results
	received uint64
	credit   uint64
	streams  map[uint64]*streamPosition
	pass     uint64

	*buffers // during a pass
}

// buffers are shared, so that a thousand connections do not keep one set each.
type buffers struct {
	frames wire.Frames
	events []byte
}

var idleBuffers = sync.Pool{New: func() any { return new(buffers) }}

// sendNew makes one pass, and reports whether it left something for another.
func (d *delivery) sendNew(r *replica.Replica, c *conn.Conn) (more, closed bool, err error) {
	unsound := r.Read(func(m *machine.Machine) {
		d.buffers, _ = idleBuffers.Get().(*buffers)
		more, closed, err = d.collect(m)
	})
	if unsound != nil {
		return false, false, unsound
	}
	if err == nil {
		err = c.Flush(&d.frames)
	}
	idleBuffers.Put(d.buffers)
	d.buffers = nil
	return more, closed, err
}

// collect adds frames for what is new. If it fails it adds none.
func (d *delivery) collect(m *machine.Machine) (more, closed bool, err error) {
	s, ok := m.Session(d.id)
	if !ok {
		return false, false, ErrForgotten
	}
	if d.sent < s.Results().Start() || d.sent > s.Results().End() {
		return false, false, errOutOfStep
	}
	moreResults, moreEvents := d.collectResults(s), d.collectStreams(s)
	if moreResults || moreEvents {
		return true, false, nil
	}
	reason, closed := s.Closed()
	if closed {
		d.frames.Add(&fb.ClosedT{Reason: string(reason)}, nil)
	}
	return false, closed, nil
}

func (d *delivery) collectResults(s *machine.Session) (more bool) {
	advance := uint64(0)
	if d.credit > 0 {
		advance = s.Received() - d.received
	}
	credit := max(d.credit, s.CreditBase()+d.window(advance))
	size := min(s.Results().End()-d.sent, 2*wire.MaxChunkSize)
	if size > 0 || advance > 0 || credit > d.credit {
		d.received, d.credit = s.Received(), credit
		header := &fb.ResultsT{Offset: d.sent, RequestsReceived: d.received, Credit: d.credit}
		s.Results().CopyTo(d.frames.Reserve(header, int(size)), d.sent)
		d.sent += size
	}
	return d.sent < s.Results().End()
}
