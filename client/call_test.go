package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
)

// outcome names the one class that err is in, or says that it is in several or none.
func outcome(err error) string {
	var classes []string
	if coded, ok := errors.AsType[*service.Error](err); ok {
		classes = append(classes, coded.Code)
	}
	for _, class := range []error{client.ErrNotSent, client.ErrOutcomeUnknown} {
		if errors.Is(err, class) {
			classes = append(classes, class.Error())
		}
	}
	return strings.Join(classes, " and ")
}

func callOutcome(ctx context.Context, c testnodes.Client, msg string) string {
	_, err := c.Call(ctx, []byte(msg))
	return outcome(err)
}

func TestAFailedCallIsInExactlyOneClass(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	c := nodes.Dial()
	cancelled, cancel := context.WithCancelCause(nodes.Ctx)
	cancel(errors.Join(client.ErrOutcomeUnknown, service.Errorf("OF_ANOTHER_CALL", ""))) // as errgroup would
	testnodes.Equal(t, callOutcome(nodes.Ctx, c, "fail NO why"), "NO")
	testnodes.Equal(t, callOutcome(nodes.Ctx, c, "panic"), service.CodePanic)
	testnodes.Equal(t, callOutcome(cancelled, c, "add 1"), "not sent")
	testnodes.Equal(t, c.Do("add 1", client.WithIdempotencyKey("k")), "1")
	if _, err := c.Call(nodes.Ctx, []byte("add 2"), client.WithIdempotencyKey("k")); outcome(err) != "not sent" || !errors.Is(err, client.ErrKeyReused) {
		t.Fatal(err)
	}
	_, err := c.Query(nodes.Ctx, []byte("panic"))
	testnodes.Equal(t, outcome(err), service.CodePanic)
	testnodes.Equal(t, c.Close(), nil)
	testnodes.Equal(t, callOutcome(nodes.Ctx, c, "add 1"), "not sent")
	testnodes.Equal(t, c.Err(), client.ErrClosed)
	testnodes.Equal(t, nodes.Dial().Do("add 1", client.WithIdempotencyKey("k")), "1")
}

func TestTheLargestMessagePassesAndOneByteMoreIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	c, text := nodes.Dial(), strings.Repeat("x", 1<<20-len("echo "))
	if c.Do("echo "+text, client.WithIdempotencyKey(strings.Repeat("k", 1024))) != text {
		t.Fatal("the largest message did not come back")
	}
	_, err := c.Query(nodes.Ctx, make([]byte, 1<<20))
	testnodes.Equal(t, outcome(err), "UNKNOWN")
	_, err = c.Call(nodes.Ctx, make([]byte, 1<<20+1))
	if !errors.Is(err, client.ErrTooLarge) || outcome(err) != "not sent" || !strings.Contains(err.Error(), "1048576") {
		t.Fatal(err)
	}
	testnodes.Equal(t, c.Do("add 1"), "1")
}

func TestCancelledCallsHarmNoOther(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	c := nodes.Dial()
	var callers sync.WaitGroup
	var mu sync.Mutex
	outcomes := map[string]int{}
	for caller := range 50 {
		callers.Go(func() {
			for i := range 20 {
				ctx, cancel := context.WithTimeoutCause(nodes.Ctx, time.Duration(i*i*(caller+1))*time.Microsecond, client.ErrNotSent)
				want := fmt.Sprint(caller, i)
				reply, err := c.Call(ctx, []byte("add 1; echo "+want))
				cancel()
				if err == nil && string(reply) != want {
					t.Errorf("got %q, want %q", reply, want)
				}
				mu.Lock()
				outcomes[outcome(err)]++
				mu.Unlock()
			}
		})
	}
	callers.Wait()
	// A call that has its place in the order is applied, answered or not.
	testnodes.Equal(t, c.Do("add 0"), strconv.Itoa(outcomes[""]+outcomes["outcome unknown"]))
	testnodes.Equal(t, outcomes[""]+outcomes["outcome unknown"]+outcomes["not sent"], 1000)
}

func TestACallGivenUpDuringAnOutageIsNotSent(t *testing.T) {
	t.Parallel()
	nodes, link := behindProxy(t, cluster.Config{})
	c := nodes.Dial()
	link.cut(nothing)
	unknown := 0 // those made before the client noticed
	nodes.Eventually("a call is not sent", func() bool {
		ctx, cancel := context.WithTimeout(nodes.Ctx, 20*time.Millisecond)
		defer cancel()
		_, err := c.Call(ctx, []byte("add 1"))
		if outcome(err) == "outcome unknown" {
			unknown++
		}
		return outcome(err) == "not sent" && strings.Contains(err.Error(), "no connection")
	})
	link.cut(unlimited)
	testnodes.Equal(t, c.Do("add 0"), strconv.Itoa(unknown))
}

func TestLinksCutInMidFrameLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	nodes, link := behindProxy(t, cluster.Config{})
	c := nodes.Dial()
	stream, random := c.Follow("t"), rand.New(rand.NewPCG(1, 1))
	link.cut(func() int64 { return 200 + random.Int64N(20_000) })
	const count = 3000
	replies := 0
	p := c.Pipeline(func(reply []byte, err error) {
		if replies++; err != nil || string(reply) != strconv.Itoa(replies) {
			t.Errorf("reply %d is %q, %v", replies, reply, err)
		}
	}, client.WithWindow(100))
	for range count {
		testnodes.Equal(t, p.Send(nodes.Ctx, []byte("add 1; publish-total t; add 0")), nil)
	}
	testnodes.Equal(t, p.Flush(nodes.Ctx), nil)
	testnodes.Equal(t, replies, count)
	for i := range count {
		testnodes.Equal(t, c.Next(stream), strconv.Itoa(i+1))
	}
	link.cut(unlimited)
}

func TestASlowHandlerSlowsItsOwnSessionOnly(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{Limits: cluster.Limits{MaxOutboxSize: 1 << 20}})
	slow, other := nodes.Dial(), nodes.Dial()
	release, replies := make(chan struct{}), 0
	p := slow.Pipeline(func(reply []byte, _ error) {
		<-release
		replies += len(reply) >> 20
	})
	for range 60 {
		testnodes.Equal(t, p.Send(nodes.Ctx, []byte("add 1; bytes 1048576")), nil)
	}
	var applied int
	nodes.Eventually("the client holds its limit of results", func() bool {
		applied, _ = strconv.Atoi(other.Do("add 0"))
		return applied >= 16
	})
	for range 50 {
		applied, _ = strconv.Atoi(other.Do("add 0"))
	}
	close(release)
	if err := p.Flush(nodes.Ctx); err != nil || applied > 18 || replies != 60 {
		t.Fatalf("%d were applied while the handler stood still, and %d answered: %v", applied, replies, err)
	}
}

func TestAPipelineGetsOneResultForEachMessageWhenItsSessionEnds(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	var results []string
	p := nodes.Dial().Pipeline(func(reply []byte, err error) { results = append(results, string(reply)+outcome(err)) })
	want := []string{"1", "2"}
	for i, msg := range []string{"add 1", "close enough; add 1", "add 1", "add 1"} {
		if p.Send(nodes.Ctx, []byte(msg)) == nil && i >= 2 {
			want = append(want, "not sent")
		}
	}
	testnodes.Equal(t, p.Flush(nodes.Ctx), nil)
	testnodes.Equal(t, fmt.Sprint(results), fmt.Sprint(want))
}

type echo struct{ service.ClusteredService }

func (echo) OnSessionMessage(_ service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	return msg, nil
}

// This counts the whole process, members included, so it does not run in parallel.
func TestThePipelinedPathAllocatesPerBatchNotPerMessage(t *testing.T) {
	nodes := testnodes.New(t, 1, cluster.Config{})
	newScript := nodes.NewService
	nodes.NewService = func() service.ClusteredService { return echo{newScript()} }
	nodes.Start(1)
	p, msg := nodes.Dial().Pipeline(func([]byte, error) {}), make([]byte, 32)
	const count = 500_000
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range count {
		if err := p.Send(nodes.Ctx, msg); err != nil {
			t.Fatal(err)
		}
	}
	testnodes.Equal(t, p.Flush(nodes.Ctx), nil)
	runtime.ReadMemStats(&after)
	if allocations := after.Mallocs - before.Mallocs; allocations > count/2 {
		t.Fatalf("%d allocations for %d messages", allocations, count)
	}
}
