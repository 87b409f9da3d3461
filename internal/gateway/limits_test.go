package gateway_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cluster"
)

func TestRequestsInProgressAreLimited(t *testing.T) {
	g := newGate()
	c := alone(t, cluster.Config{MaxConnections: 4}, g.route())
	finish := g.hold(c)
	expect(t, c.call("add 1"), "429 BUSY")
	finish()
	c.cluster.Eventually("there is room again", func() bool { return c.call("add 1").summary == "200 1" })
}

func TestSocketsAreLimitedAndSpreadOverSessions(t *testing.T) {
	c := alone(t, cluster.Config{MaxConnections: 6, Limits: cluster.Limits{MaxStreams: 32}})
	first := c.watch("news", "sessions")
	expect(t, first.next(), "text [1]")
	expect(t, c.watch("news", "sessions").next(), "text [1]")
	expect(t, c.watch("news", "sessions").next(), "text [1 2]")
	expect(t, c.handshake("/lockstep/watch?topic=news"), "429 BUSY")
	_ = first.CloseNow()
	c.cluster.Eventually("there is room again", func() bool { return c.handshake("/lockstep/watch?topic=news").summary == "101" })
}

func TestAnIdleSessionMakesWayForAnotherPrincipalAndABusyOneDoesNot(t *testing.T) {
	c := alone(t, cluster.Config{Limits: cluster.Limits{MaxSessions: 10}}, namesAsTokens)
	ada, grace := c.with("Authorization", "Bearer I am ada"), c.with("Authorization", "Bearer I am grace")
	expect(t, ada.call("add 1"), "200 1")
	s := grace.watch("news", "add 1")
	expect(t, s.next(), "text 2")
	if got := expect(t, ada.call("add 1"), "429 BUSY"); !strings.Contains(got.message, "limit of 1 sessions") {
		t.Errorf("got %q", got.message)
	}
	c.cluster.Eventually("Ada's session is closed", func() bool { return grace.call("sessions").summary == "200 [2]" })
	_ = s.CloseNow()
	c.cluster.Eventually("Ada has a session again", func() bool { return ada.call("add 1").summary == "200 3" })
}
