package client_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
)

func endReason(t *testing.T, c testnodes.Client) service.CloseReason {
	t.Helper()
	<-c.Done()
	ended, ok := errors.AsType[*client.SessionEndedError](c.Err())
	if !ok {
		t.Fatalf("the client ended with %v", c.Err())
	}
	return ended.Reason
}

func TestDialFindsTheLeaderFromAnyMemberAsTyped(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	for _, address := range nodes.Addresses {
		c, err := client.Dial(nodes.Ctx, []string{" " + address + "\n"})
		testnodes.Equal(t, err, nil)
		_, err = c.Call(nodes.Ctx, []byte("add 1"))
		testnodes.Equal(t, errors.Join(err, c.Close()), nil)
	}
}

func TestDialSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{Limits: cluster.Limits{MaxSessions: 1}})
	nodes.Dial()
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	for want, dial := range map[string]struct {
		addresses []string
		option    client.DialOption
	}{
		"no address":               {nil, client.WithEvents()},
		"write HOST:PORT":          {[]string{"localhost"}, client.WithEvents()},
		"is not a Lockstep member": {[]string{stranger.Listener.Addr().String()}, client.WithEvents()},
		`not "other"`:              {nodes.Addresses, client.WithClusterID("other")},
		"limit of 1 sessions":      {nodes.Addresses, client.WithEvents()},
	} {
		if _, err := client.Dial(nodes.Ctx, dial.addresses, dial.option); err == nil || !strings.Contains(err.Error(), want) || nodes.Ctx.Err() != nil {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	ctx, cancel := context.WithTimeout(nodes.Ctx, 500*time.Millisecond)
	defer cancel()
	if _, err := client.Dial(ctx, testcluster.FreeAddresses(1)); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "refused") {
		t.Error(err)
	}
}

func TestAnIdleClientStaysAliveAndOneThatIsCutOffLearnsWhyItExpired(t *testing.T) {
	t.Parallel()
	nodes, link := behindProxy(t, cluster.Config{Limits: cluster.Limits{SessionTimeout: 2 * time.Second}})
	c := nodes.Dial(client.WithEvents())
	stream := c.Follow("t")
	c.Do("timer 3s publish t later")
	testnodes.Equal(t, c.Next(stream), "later")

	link.cut(nothing)
	direct, err := client.Dial(nodes.Ctx, []string{nodes.Configs[0].Listen}, client.WithSessionTimeout(time.Minute))
	testnodes.Equal(t, err, nil)
	defer func() { _ = direct.Close() }()
	_, err = direct.Call(nodes.Ctx, []byte("publish t last"))
	testnodes.Equal(t, err, nil)
	nodes.Eventually("the session expires", func() bool {
		open, _ := direct.Call(nodes.Ctx, []byte("sessions"))
		return string(open) == "[2]"
	})
	link.cut(unlimited)
	testnodes.Equal(t, endReason(t, c), service.ClosedByTimeout)
	testnodes.Equal(t, c.Next(stream), "last")
}

func TestAnOutageLongerThanTheTimeoutExpiresNobody(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	c := nodes.Dial(client.WithSessionTimeout(2 * time.Second))
	nodes.Stop(nodes.IDs()...)
	time.Sleep(2500 * time.Millisecond) // the outage itself
	nodes.Start(nodes.IDs()...)
	testnodes.Equal(t, c.Do("sessions"), "[1]")
}

func TestASessionClosedByTheServiceGetsItsLastOutputAndTheReason(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	c := nodes.Dial(client.WithEvents())
	testnodes.Equal(t, c.Do("send bye; close banned; echo last"), "last")
	testnodes.Equal(t, endReason(t, c), "banned")
	testnodes.Equal(t, c.Next(c.Events())+" "+c.Next(c.Events()), "welcome bye")
	_, err := c.Events().Next(nodes.Ctx)
	testnodes.Equal(t, err, c.Err())
}

func TestAClientEndsWhenItsClusterIsReplacedByAnother(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	c := nodes.Dial()
	nodes.Stop(1)
	nodes.Configs[0].Dir = t.TempDir()
	nodes.Start(1)
	<-c.Done()
	if !strings.Contains(c.Err().Error(), "replaced by another") {
		t.Fatal(c.Err())
	}
	nodes.Stop(1)
}

func TestFrozenMembersDoNotHoldUpTheSearchForOthers(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	var addresses []string
	for range 20 { // one after another, their timeouts would outlast the test
		frozen, err := net.Listen("tcp", "127.0.0.1:0")
		testnodes.Equal(t, err, nil)
		defer func() { _ = frozen.Close() }()
		addresses = append(addresses, frozen.Addr().String())
	}
	c, err := client.Dial(nodes.Ctx, append(addresses, nodes.Addresses...))
	testnodes.Equal(t, err, nil)
	testnodes.Equal(t, c.Close(), nil)
}
