package gateway_test

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/internal/testservice"
	"github.com/lockstep/lockstep/route"
	"github.com/lockstep/lockstep/service"
)

// gate holds up whoever passes, until it is opened.
type gate struct {
	reached chan struct{}
	opened  chan struct{}
	open    func()
}

func newGate() gate {
	g := gate{reached: make(chan struct{}, 16), opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	return g
}

func (g gate) pass() {
	g.reached <- struct{}{}
	<-g.opened
}

// route is POST /held, which passes the gate and then calls the service.
func (g gate) route() cluster.Option {
	return cluster.WithRoutes(func(router route.Router) {
		router.Handle("POST /held", func(w http.ResponseWriter, r *http.Request, from route.Caller) error {
			g.pass()
			reply, err := from.Client.Call(r.Context(), []byte("bytes 100000"))
			if err == nil {
				_, _ = w.Write(reply)
			}
			return err
		})
	})
}

// hold returns once a request is at the gate. finish opens that, and checks the answer.
func (g gate) hold(c caller) (finish func()) {
	c.t.Cleanup(g.open)
	answered := make(chan answer, 1)
	go func() { answered <- c.post("/held", "") }()
	select {
	case <-g.reached:
	case got := <-answered:
		c.t.Fatalf("got %.200q before the gate", got.summary)
	}
	return func() {
		c.t.Helper()
		g.open()
		expect(c.t, <-answered, "200 "+strings.Repeat("\x00", 100000))
	}
}

func TestCloseFinishesRequestsInProgressAndRefusesNewOnes(t *testing.T) {
	g := newGate()
	c := alone(t, cluster.Config{}, g.route())
	s := c.watch("news", "")
	expect(t, s.next(), "text ")
	finish := g.hold(c)

	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(func() { c.cluster.Stop(1) })
	expect(t, s.next(), "4503 STOPPING...")
	testnodes.Equal(t, expect(t, c.call("add 1"), "503 STOPPING").header.Get("Retry-After"), "1")
	expect(t, c.handshake("/lockstep/watch?topic=news"), "503 STOPPING")
	expect(t, c.get("/readyz"), "503...")
	finish()

	stopping.Wait()
	c.cluster.Start(1)
	expect(t, c.query("total"), "200 0")
}

// gated is a service whose messages pass a gate.
type gated struct {
	testservice.Script

	gate gate
}

func (s *gated) OnSessionMessage(c service.Cluster, from service.Session, msg []byte) ([]byte, error) {
	s.gate.pass()
	return s.Script.OnSessionMessage(c, from, msg)
}

func TestACallThatTimesOutHasAnUnknownOutcomeAndItsKeyMakesARetrySafe(t *testing.T) {
	t.Parallel()
	g := newGate()
	defer g.open()
	nodes := testnodes.New(t, 1, cluster.Config{})
	nodes.NewService = func() service.ClusteredService { return &gated{gate: g} }
	nodes.Start(1)
	c := callerOf(t, nodes, 1).with("Idempotency-Key", "k")
	expect(t, c.query("total"), "200 0")

	var got answer
	nodes.Eventually("the call is sent before its time is up", func() bool {
		got = c.with("Lockstep-Timeout", "50ms").call("add 1")
		return got.summary != "503 NOT_SENT"
	})
	expect(t, got, "504 OUTCOME_UNKNOWN")
	<-g.reached
	expect(t, c.with("Lockstep-Timeout", "50ms").stale("total"), "503 NOT_SENT")
	expect(t, c.open("/lockstep/watch?topic=news").next(), "4400 BAD_REQUEST...")
	g.open()
	expect(t, c.call("add 1"), "200 1")
	expect(t, c.query("total"), "200 1")
}

func TestKeyedCallsGoThroughARollingRestartOnceEach(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	var callers sync.WaitGroup
	var calls atomic.Int64
	ctx, stop := context.WithCancel(nodes.Ctx)
	defer callers.Wait()
	defer stop()
	for range 4 {
		members := []caller{callerOf(t, nodes, 1), callerOf(t, nodes, 2), callerOf(t, nodes, 3)}
		callers.Go(func() {
			for at := 0; ctx.Err() == nil; {
				key := strconv.FormatInt(calls.Add(1), 10)
				for nodes.Ctx.Err() == nil && !strings.HasPrefix(members[at%3].with("Idempotency-Key", key).call("add 1").summary, "200") {
					at++
				}
			}
		})
	}
	for _, id := range nodes.IDs() {
		before := calls.Load()
		nodes.Eventually("calls go on", func() bool { return calls.Load() > before+50 })
		nodes.Stop(id)
		nodes.Start(id)
	}
	stop()
	callers.Wait()
	testnodes.Equal(t, nodes.Dial().Ask("total"), strconv.FormatInt(calls.Load(), 10))
}
