package faultrun

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/network"
	"github.com/lockstep/lockstep/internal/faultrun/tableload"
)

type matcher = func(from, to network.Party) bool

func flowing(senders, receivers []*node) matcher {
	has := func(nodes []*node, party network.Party) bool {
		return slices.ContainsFunc(nodes, func(n *node) bool { return network.Party(n.id) == party })
	}
	return func(from, to network.Party) bool { return has(senders, from) && has(receivers, to) }
}

func bothWays(matches matcher) matcher {
	return func(from, to network.Party) bool { return matches(from, to) || matches(to, from) }
}

func toClients(_, to network.Party) bool { return to == network.Clients }

// hold stops the bytes that match. At the end they arrive late, or are lost with their connections.
func (s *strike) hold(matches matcher) (struck bool) {
	lift := s.network.Impose(network.Rule{Matches: matches})
	if s.last(); s.rand.IntN(2) == 0 {
		s.network.Cut(matches)
	}
	return lift()
}

func (s *strike) delay(matches matcher) {
	delay := between(s.rand, 5*time.Millisecond, 200*time.Millisecond)
	s.announce("by %v", delay)
	lift := s.network.Impose(network.Rule{Matches: matches, Delay: delay})
	s.last()
	s.countIf(lift())
}

func (s *strike) cutRepeatedly(matches matcher) {
	s.announce("again and again")
	cut := 0
	for end := time.Now().Add(s.length); time.Now().Before(end); time.Sleep(between(s.rand, 30*time.Millisecond, 250*time.Millisecond)) {
		cut += s.network.Cut(matches)
	}
	s.countIf(cut > 0)
}

// sides splits the members in two. The leader is on either.
func (s *strike) sides() (one, other []*node) {
	members, _ := s.shuffled()
	at := 1 + s.rand.IntN(len(members)-1)
	if s.rand.IntN(2) == 0 {
		return members[:at], members[at:]
	}
	return members[at:], members[:at]
}

func (s *strike) partition() {
	one, other := s.sides()
	matches := bothWays(flowing(one, other))
	if s.rand.IntN(4) == 0 {
		one = s.members()
		other, matches = one, flowing(one, one)
	}
	s.announce("%v from %v", one, other)
	s.countIf(s.hold(matches))
}

func (s *strike) partitionOneWay() {
	senders, receivers := s.sides()
	s.announce("%v cannot reach %v", senders, receivers)
	s.countIf(s.hold(flowing(senders, receivers)))
}

func (s *strike) isolateLeader() {
	members, led := s.shuffled()
	s.announce("%v", members[0])
	s.countIf(s.hold(bothWays(flowing(members[:1], members[1:]))) && led)
}

// bridge leaves two sides that only one member can both reach.
func (s *strike) bridge() {
	members, _ := s.shuffled()
	i := s.rand.IntN(len(members))
	bridge := members[i]
	members = slices.Delete(members, i, i+1)
	one, other := members[:len(members)/2], members[len(members)/2:]
	s.announce("%v between %v and %v", bridge, one, other)
	s.countIf(s.hold(bothWays(flowing(one, other))))
}

func (s *strike) delayMembers() { s.delay(flowing(s.sides())) }
func (s *strike) cutMembers()   { s.cutRepeatedly(flowing(s.sides())) }
func (s *strike) delayClients() { s.delay(pick(s.rand, toClients, bothWays(toClients))) }

// cutClients mostly slows commits too. Only a client that is back before its
// messages have been applied sends them to the log a second time.
func (s *strike) cutClients() {
	latency := pick(s.rand, s.diskLatency, 30*time.Millisecond, 50*time.Millisecond)
	s.withLatency(s.members(), latency, func() { s.cutRepeatedly(toClients) })
}

// loseReplies keeps replies and events from the clients until every member has
// restarted from a snapshot, which is then the only place that has them.
func (s *strike) loseReplies() {
	if s.tablets && s.rand.IntN(2) == 0 {
		s.outlastSessions()
		return
	}
	s.announce("until all have restarted")
	lift := s.network.Impose(network.Rule{Matches: toClients})
	time.Sleep(s.length / 2)
	snapshots := s.snapshotAt(s.members())
	releases := each(s.members(), func(n *node) (bool, func()) { return n.Kill() })
	s.network.Cut(toClients)
	s.countIf(lift() && snapshots > 0)
	releases.release()
}

// outlastSessions loses replies, and keeps the clients away until their short sessions have expired.
// If a tablet merges away meanwhile its replies go with it, and its writers must send again to another.
func (s *strike) outlastSessions() {
	s.announce("until sessions have expired")
	liftReplies := s.network.Impose(network.Rule{Matches: toClients})
	time.Sleep(s.length)
	liftAll := s.network.Impose(network.Rule{Matches: bothWays(toClients)})
	time.Sleep(tableload.ShortSession + s.length/2)
	s.network.Cut(toClients)
	liftAll()
	s.countIf(liftReplies())
}
