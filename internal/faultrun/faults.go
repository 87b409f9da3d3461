package faultrun

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// fault is one kind. inflict returns once it has undone all that it can.
type fault struct {
	name    string
	inflict func(*strike)
}

var faults = []fault{
	{"full partition", (*strike).partition},
	{"one-way partition", (*strike).partitionOneWay},
	{"leader alone", (*strike).isolateLeader},
	{"bridge", (*strike).bridge},
	{"delayed member links", (*strike).delayMembers},
	{"cut member links", (*strike).cutMembers},
	{"delayed client links", (*strike).delayClients},
	{"cut client links", (*strike).cutClients},
	{"lost replies", (*strike).loseReplies},

	{"kill", (*strike).kill},
	{"kill of all", (*strike).killAll},
	{"stop", (*strike).stop},
	{"pause", (*strike).pause},
	{"power cut", (*strike).cutPower},
	{"power cut of all", (*strike).cutAllPower},

	{"slow disk", (*strike).slowDisk},
	{"stalled disk", (*strike).stallDisk},
	{"stalled heir", (*strike).stallHeir},
	{"full disk", (*strike).fillDisk},
	{"failing disk", (*strike).failDisk},
	{"flipped log byte", (*strike).flipLogByte},
	{"flipped snapshot byte", (*strike).flipSnapshotByte},
	{"wiped directory", (*strike).wipe},

	{"clock back", (*strike).stepClockBack},
	{"clock ten years ahead", (*strike).stepClockAhead},

	{"snapshot", (*strike).snapshot},
	{"leader transfer", (*strike).transferLeader},
	{"member added or removed", (*strike).addOrRemove},
	{"member replaced", (*strike).replace},
}

// FaultNames lists the kinds of fault.
func FaultNames() (names []string) {
	for _, f := range faults {
		names = append(names, f.name)
	}
	return names
}

// strike is one fault as it happens.
type strike struct {
	*world

	ctx    context.Context
	name   string
	length time.Duration
	rand   *rand.Rand
}

func (s *strike) announce(format string, args ...any) {
	s.diary.note("%s, for %v: %s", s.name, s.length.Round(time.Millisecond), fmt.Sprintf(format, args...))
}

func (s *strike) countIf(struck bool) {
	if struck {
		s.diary.count(s.name)
	}
}

func (s *strike) last() { time.Sleep(s.length) }

// shuffled returns the members in a random order, but with any leader first, and whether there is one.
func (s *strike) shuffled() (members []*node, led bool) {
	members = s.members()
	s.rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	i := slices.Index(members, s.look(s.ctx, glanceTimeout).leader())
	if i >= 0 {
		members[0], members[i] = members[i], members[0]
	}
	return members, i >= 0
}

// victim is the leader half of the time.
func (s *strike) victim() *node {
	members, _ := s.shuffled()
	return pick(s.rand, members[0], pick(s.rand, members[1:]...))
}
