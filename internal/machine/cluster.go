package machine

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/events"
	"github.com/lockstep/lockstep/internal/sealed"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/timers"
)

// view implements [service.View]. It is a type apart from cluster, so that a
// query cannot assert its way to the methods that change state.
type view struct {
	sealed.Mark

	m *Machine
}

func (v view) Time() time.Time   { return v.m.now }
func (v view) Position() uint64  { return v.m.position }
func (v view) Version() uint32   { return v.m.version }
func (v view) ClusterID() string { return v.m.clusterID }

func (v view) Log() *zerolog.Logger {
	if v.m.Replaying {
		return new(zerolog.Nop())
	}
	return &v.m.log
}

// cluster implements [service.Cluster].
type cluster struct {
	view

	random    *rand.Rand
	scheduler scheduler
}

func (c *cluster) Timers() timers.Scheduler { return &c.scheduler }
func (c *cluster) Rand() *rand.Rand         { return c.random }

func (c *cluster) NextID() uint64 {
	c.m.lastID++
	return c.m.lastID
}

func (c *cluster) Session(id service.SessionID) (service.Session, bool) {
	if s, ok := c.m.sessions.Get(id); ok && !s.closed {
		return s, true
	}
	return nil, false
}

func (c *cluster) Sessions() iter.Seq[service.Session] {
	return func(yield func(service.Session) bool) {
		for s := range c.m.AllSessions() {
			if !s.closed && !yield(s) {
				return
			}
		}
	}
}

func (c *cluster) Publish(topic string, event []byte) {
	c.m.emit(Step{Kind: Published, Name: topic, Data: event})
	c.m.events.Publish(events.Topic{Name: topic}, event)
}

// scheduler notes each operation on timers as an output.
type scheduler struct {
	timers.Scheduler // nil: it lends only the method that seals the interface

	m *Machine
}

func (s *scheduler) Schedule(deadline time.Time, payload []byte) timers.ID {
	id := s.m.timers.Schedule(deadline, payload)
	s.m.emit(Step{Kind: Scheduled, Timer: id, Deadline: deadline, Data: payload})
	return id
}

func (s *scheduler) Reschedule(id timers.ID, deadline time.Time) bool {
	s.m.emit(Step{Kind: Rescheduled, Timer: id, Deadline: deadline})
	return s.m.timers.Reschedule(id, deadline)
}

func (s *scheduler) Cancel(id timers.ID) bool {
	s.m.emit(Step{Kind: Cancelled, Timer: id})
	return s.m.timers.Cancel(id)
}
