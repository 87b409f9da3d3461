package faultrun

import (
	"sync"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/member"
)

// downed is members that are kept from restarting.
type downed struct {
	killed   int
	releases []func()
}

// each ends members at the same time.
func each(nodes []*node, end func(*node) (killed bool, release func())) (d downed) {
	var mu sync.Mutex
	var ending sync.WaitGroup
	for _, n := range nodes {
		ending.Go(func() {
			killed, release := end(n)
			mu.Lock()
			defer mu.Unlock()
			if d.releases = append(d.releases, release); killed {
				d.killed++
			}
		})
	}
	ending.Wait()
	return d
}

func (d downed) release() {
	for _, release := range d.releases {
		release()
	}
}

// restartInTurn brings members back one by one, so that a majority may form without the one that knows most.
func (s *strike) restartInTurn(d downed) {
	s.countIf(d.killed == len(d.releases))
	s.rand.Shuffle(len(d.releases), func(i, j int) { d.releases[i], d.releases[j] = d.releases[j], d.releases[i] })
	for i, release := range d.releases {
		if i == len(d.releases)-1 {
			s.last()
		}
		release()
	}
}

func (s *strike) killThese(nodes ...*node) {
	s.announce("%v", nodes)
	s.restartInTurn(each(nodes, func(n *node) (bool, func()) { return n.Kill() }))
}

func (s *strike) kill()    { s.killThese(s.victim()) }
func (s *strike) killAll() { s.killThese(s.members()...) }

// stop is a graceful one. A member that is slow about it is killed, as an init system would.
func (s *strike) stop() {
	n := s.victim()
	s.announce("%v", n)
	exited, release := n.Hold()
	defer release()
	if n.Signal(syscall.SIGTERM) {
		select {
		case <-exited:
			s.countIf(true)
			time.Sleep(s.length / 2)
		case <-time.After(time.Second):
			_, release := n.Kill()
			release()
		}
	}
}

func (s *strike) pause() {
	n := s.victim()
	s.announce("%v", n)
	s.countIf(n.Signal(syscall.SIGSTOP))
	s.last()
	n.Signal(syscall.SIGCONT)
}

// cutPowerOf strikes in the middle of a write: to the log, or to a snapshot that it asks for.
func (s *strike) cutPowerOf(nodes ...*node) {
	cut := member.PowerCut{Path: pick(s.rand, "", "", "/snapshots/"), Spared: s.rand.IntN(7), Patience: 150 * time.Millisecond}
	s.announce("%v, %+v", nodes, cut)
	var asking sync.WaitGroup
	if cut.Path != "" {
		asking.Go(func() { s.snapshotAt(nodes) })
	}
	s.restartInTurn(each(nodes, func(n *node) (bool, func()) { return n.CutPower(cut) }))
	asking.Wait()
}

func (s *strike) cutPower()    { s.cutPowerOf(s.victim()) }
func (s *strike) cutAllPower() { s.cutPowerOf(s.members()...) }
