package ingress

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

// epoch is what lasts from one marker until leadership or certainty is lost.
type epoch struct {
	ctx       context.Context // ends with the epoch
	config    *Config
	sequencer *sequencer
	notice    *atomic.Pointer[fb.NoticeT]

	mu       sync.Mutex
	attached map[service.SessionID]*attachment
	departed map[service.SessionID]bool // heard from, and gone, since the last sweep
}

func newEpoch(ctx context.Context, config *Config, notice *atomic.Pointer[fb.NoticeT], id machine.Epoch) *epoch {
	return &epoch{
		ctx:       ctx,
		config:    config,
		sequencer: newSequencer(config, notice, id),
		notice:    notice,
		attached:  map[service.SessionID]*attachment{},
		departed:  map[service.SessionID]bool{},
	}
}

// attachment is a session's connection.
type attachment struct {
	*conn.Conn

	// announcing keeps notices behind the welcome, and an old one from overtaking a new.
	announcing sync.Mutex
}

// welcome tells the client that it is attached.
func (e *epoch) welcome(c *attachment, welcome *fb.WelcomeT) error {
	var frames wire.Frames
	frames.Add(welcome, nil)
	frames.Add(e.notice.Load(), nil)
	return c.Flush(&frames)
}

func (e *epoch) announce() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.attached {
		go func() {
			c.announcing.Lock()
			defer c.announcing.Unlock()
			_ = c.Write(e.notice.Load(), nil) // its reader sees the failure
		}()
	}
}

// attach makes c the session's one connection.
func (e *epoch) attach(id service.SessionID, c *attachment) (detach func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if old := e.attached[id]; old != nil {
		old.Close()
	}
	e.attached[id] = c
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.attached[id] == c {
			delete(e.attached, id)
		}
		if c.TakeHeard() {
			e.departed[id] = true
		}
	}
}

// takeHeard returns the sessions whose clients have shown life since the last call.
func (e *epoch) takeHeard() map[service.SessionID]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	heard := e.departed
	e.departed = map[service.SessionID]bool{}
	for id, c := range e.attached {
		if c.TakeHeard() {
			heard[id] = true
		}
	}
	return heard
}

// commit adds to the next entry, and waits until that has been applied here.
func (e *epoch) commit(add func(*control)) error {
	select {
	case <-e.sequencer.queue.addControl(add):
		return nil
	case <-e.ctx.Done():
		return ErrNotLeading
	}
}
