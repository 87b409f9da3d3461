package faultrun

import (
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/member"
)

const year = 365 * 24 * time.Hour

// stepClockBack goes by less than members notice, or by more.
func (s *strike) stepClockBack() {
	s.stepClock(-pick(s.rand, check.MaxClockSkew/2, check.MaxClockSkew*3/4, time.Minute, 10*year))
}

func (s *strike) stepClockAhead() { s.stepClock(10 * year) }

// stepClock always strikes the same member of a cluster, since the promise is about
// one wrong clock. Half of the time it first makes that member the leader.
func (s *strike) stepClock(offset time.Duration) {
	s.wrongClock.CompareAndSwap(nil, s.victim())
	n := s.wrongClock.Load()
	if s.rand.IntN(2) == 0 {
		s.transferTo(n, n.id)
	}
	s.announce("%v, by %v", n, offset)
	v := s.look(s.ctx, glanceTimeout)
	if s.countIf(v[n].Running); v.leader() == n {
		s.diary.count(effectPrefix + "wrong clock on the leader")
	}
	if s.rand.IntN(4) == 0 { // long enough for a leader to blame its own clock
		s.length += 1500 * time.Millisecond
	}
	during([]*node{n}, func(c *member.Conditions) { c.ClockOffset = offset }, func(c *member.Conditions) { c.ClockOffset = 0 }, s.last)
}
