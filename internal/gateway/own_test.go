package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestCallsAndQueriesGetTheServicesRepliesAndErrors(t *testing.T) {
	c := alone(t, cluster.Config{})
	expect(t, c.call("add 2"), "200 2")
	expect(t, c.call("echo \x00\xff"), "200 \x00\xff")
	expect(t, c.query("total"), "200 2")
	expect(t, c.stale("total"), "200 2")
	testnodes.Equal(t, expect(t, c.call("fail NO not today"), "422 NO").message, "not today")
	expect(t, c.query("what"), "422 UNKNOWN")
	expect(t, c.stale("what"), "422 UNKNOWN")
	expect(t, c.stale("panic"), "422 PANIC")
	expect(t, c.call("sessions"), "200 [1]")

	keyed := c.with("Idempotency-Key", "k")
	expect(t, keyed.call("add 1"), "200 3")
	expect(t, keyed.call("add 1"), "200 3")
	expect(t, keyed.call("add 5"), "409 KEY_REUSED")
}

func TestBadRequestsAreRefusedBeforeTheServiceSeesThem(t *testing.T) {
	c := alone(t, cluster.Config{Limits: cluster.Limits{MaxMessageSize: 100}})
	long := "add 1 " + strings.Repeat("x", 95)
	expect(t, c.call(long), "413 TOO_LARGE")
	expect(t, c.send(http.MethodPost, "/lockstep/call", io.MultiReader(strings.NewReader(long))), "413 TOO_LARGE") // in chunks
	expect(t, c.watch("news", long).next(), "1009 ...")
	expect(t, c.watch(strings.Repeat("x", 1025), "add 1").next(), "4413 TOO_LARGE...")
	expect(t, c.open("/lockstep/watch").next(), "4400 BAD_REQUEST: name one topic...")
	expect(t, c.get("/lockstep/watch?topic=news"), "426 NOT_A_WEBSOCKET")
	expect(t, c.get("/lockstep/call"), "405 BAD_METHOD")
	expect(t, c.get("/lockstep/query"), "405 BAD_METHOD")
	for _, bad := range []caller{
		c.with("Idempotency-Key", ""), c.with("Idempotency-Key", "a").with("Idempotency-Key", "b"), c.with("Idempotency-Key", strings.Repeat("k", 1025)),
		c.with("Lockstep-Timeout", "soon"), c.with("Lockstep-Timeout", "0s"), c.with("Lockstep-Timeout", "1h"),
	} {
		expect(t, bad.call("add 1"), "400 BAD_REQUEST")
	}
	expect(t, c.call(long[:100]), "200 1")
}

func TestAWatchGivesTheReplyAndThenTheLaterEventsInTheKindOfItsMessage(t *testing.T) {
	c := alone(t, cluster.Config{})
	text := c.watch("news", "publish news early; echo state")
	expect(t, text.next(), "text state")
	binary := c.open("/lockstep/watch?topic=news").say(websocket.MessageBinary, "")
	expect(t, binary.next(), "binary ")
	expect(t, c.call("publish news one; publish news \xff"), "200 ")
	expect(t, text.next(), "text one")
	expect(t, text.next(), "binary \xff")
	expect(t, binary.next(), "binary one")

	expect(t, text.say(websocket.MessageText, "add 1").next(), "4400 BAD_REQUEST: a watch takes one message...")
	expect(t, c.watch("private", "").next(), "4422 FORBIDDEN: not for you")
	expect(t, c.watch("news", "fail NO "+strings.Repeat("é", 200)).next(), "4422 NO: éé...")
}

func TestASessionThatTheServiceClosesIsReplaced(t *testing.T) {
	c := alone(t, cluster.Config{})
	s := c.watch("news", "")
	expect(t, s.next(), "text ")
	expect(t, c.call("close enough"), "200 ")
	expect(t, s.next(), "4410 SESSION_ENDED: the session has ended: enough")
	expect(t, c.call("sessions"), "200 [2]")
}

func TestASlowReaderIsCutOffAndHoldsUpNobody(t *testing.T) {
	c := alone(t, cluster.Config{Limits: cluster.Limits{MaxStreamLag: 1 << 20}})
	slow := c.watch("news", "")
	expect(t, slow.next(), "text ")
	const events = 100 // far more than the kernel's buffers hold
	for range events {
		expect(t, c.call("publish-bytes 262144 news"), "200 ")
	}
	got := slow.next()
	for read := 1; strings.HasPrefix(got.summary, "text ") && read < events; read++ {
		got = slow.next()
	}
	expect(t, got, "4410 LAGGED...")
}

func TestCallsAndAWatchCarryOnThroughALeaderChange(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	leader := nodes.Leader()
	c := callerOf(t, nodes, leader%3+1)
	s := c.watch("totals", "add 0")
	expect(t, s.next(), "text 0")

	var callers sync.WaitGroup
	var total, last atomic.Int64
	for range 4 {
		callers.Go(func() {
			for last.Load() == 0 || total.Load() < last.Load() {
				if got := c.call("add 1; publish-total totals"); got.summary != "200 " {
					t.Error(got)
					return
				}
				total.Add(1)
			}
		})
	}
	expect(t, s.next(), "text 1")
	nodes.Stop(leader)
	last.Store(total.Load() + 20)
	callers.Wait()
	for i := int64(2); i <= total.Load(); i++ {
		expect(t, s.next(), fmt.Sprint("text ", i))
	}
	expect(t, c.query("total"), fmt.Sprint("200 ", total.Load()))
}

func TestWithoutALeaderNothingIsSentAndStaleQueriesAreAnswered(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 2, cluster.Config{})
	nodes.Start(1)
	c := callerOf(t, nodes, 1)
	expect(t, c.stale("total"), "503 NOT_SENT")
	nodes.Start(2)
	expect(t, callerOf(t, nodes, 2).call("add 7"), "200 7")
	nodes.Eventually("member 1 has the call", func() bool { return c.stale("total").summary == "200 7" })
	nodes.Stop(2)

	hasty := c.with("Lockstep-Timeout", "20ms")
	testnodes.Equal(t, expect(t, hasty.call("add 1"), "503 NOT_SENT").header.Get("Retry-After"), "1")
	expect(t, hasty.query("total"), "503 NOT_SENT")
	expect(t, c.stale("total"), "200 7")
	nodes.Start(2)
	expect(t, c.query("total"), "200 7")
}
