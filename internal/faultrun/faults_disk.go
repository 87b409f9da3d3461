package faultrun

import (
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/member"
)

// during keeps members under a condition while do runs.
func during(nodes []*node, impose, lift func(*member.Conditions), do func()) {
	for _, n := range nodes {
		n.Change(impose)
		defer n.Change(lift)
	}
	do()
}

// victims is usually one member, and sometimes all.
func (s *strike) victims() []*node {
	if s.rand.IntN(4) == 0 {
		return s.members()
	}
	return []*node{s.victim()}
}

func (s *strike) slowDisk() {
	nodes, latency := s.victims(), between(s.rand, 10*time.Millisecond, 120*time.Millisecond)
	s.announce("%v, %v a sync", nodes, latency)
	s.countIf(nodes[0].Running())
	s.withLatency(nodes, latency, s.last)
}

func (s *strike) withLatency(nodes []*node, latency time.Duration, do func()) {
	during(nodes, func(c *member.Conditions) { c.Disk.Latency = latency }, func(c *member.Conditions) { c.Disk.Latency = s.diskLatency }, do)
}

func (s *strike) stallDisk() {
	n := s.victim()
	s.announce("%v", n)
	s.countIf(n.Running())
	n.Stall(s.length)
	s.last()
}

// stallHeir stalls the next leader's disk until it has been deposed, with its marker still in hand.
func (s *strike) stallHeir() {
	members, _ := s.shuffled()
	heir, stall := members[1], 3*s.electionTimeout+s.length/2
	s.announce("%v", heir)
	during([]*node{heir},
		func(c *member.Conditions) { c.StallOnLeading, c.Disk.Latency = stall, 15*time.Millisecond },
		func(c *member.Conditions) { c.StallOnLeading, c.Disk.Latency = 0, s.diskLatency },
		func() {
			s.countIf(s.transferTo(members[0], heir.id))
			time.Sleep(stall)
		})
}

// fillDisk is another program's doing. It leaves less than the reserve, less than half of that, or next to nothing.
// A member looks at a roomy disk once a second, so this lasts longer than other faults.
func (s *strike) fillDisk() {
	nodes, free := s.victims(), pick[int64](s.rand, diskReserve*3/4, diskReserve/3, 2<<10, 0)
	s.length += 500 * time.Millisecond
	s.announce("%v, %d bytes free", nodes, free)
	for _, n := range nodes {
		if free < diskReserve/3 {
			n.diskFailed.Store(true)
		}
	}
	during(nodes, func(c *member.Conditions) { c.Disk.Full, c.Disk.Free = true, free }, func(c *member.Conditions) { c.Disk.Full = false }, func() {
		s.last()
		status := s.look(s.ctx, glanceTimeout)[nodes[0]]
		s.countIf(status.Disk.Low)
	})
}

func (s *strike) failDisk() {
	n, chance := s.victim(), pick(s.rand, 0.03, 0.2, 1)
	s.announce("%v, with a chance of %v", n, chance)
	n.diskFailed.Store(true)
	before := s.diary.counts()[effectPrefix+"I/O error"]
	during([]*node{n}, func(c *member.Conditions) { c.Disk.Failing = chance }, func(c *member.Conditions) { c.Disk.Failing = 0 }, func() {
		if s.rand.IntN(2) == 0 {
			s.snapshotAt([]*node{n})
		}
		s.last()
	})
	s.countIf(s.diary.counts()[effectPrefix+"I/O error"] > before)
}
