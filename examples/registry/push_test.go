package main

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

// subscriber follows one key, on a socket that it never opens again.
type subscriber struct {
	*rig

	socket *websocket.Conn
	key    schema.Key
}

func (r *rig) subscribe(serviceID string) subscriber {
	r.Helper()
	socket, _, err := websocket.Dial(r.ctx, r.base+"/ws", nil) //nolint:bodyclose // the library closes it
	r.check(err)
	r.Cleanup(func() { _ = socket.CloseNow() })
	r.check(socket.Write(r.ctx, websocket.MessageText, []byte("http://localhost:0/"+serviceID+"?")))
	return subscriber{r, socket, schema.Key(serviceID)}
}

func addressesOf(instances []schema.Instance) string {
	var addresses []string
	for _, instance := range instances {
		addresses = append(addresses, instance.Address)
	}
	return strings.Join(addresses, " ")
}

// await reads pushes until one lists just these addresses.
func (s subscriber) await(want string) {
	s.Helper()
	for {
		var push map[schema.Key][]schema.Instance
		s.check(wsjson.Read(s.ctx, s.socket, &push))
		if len(push) != 1 || push[s.key] == nil {
			s.Fatalf("%v is not one list for %s", push, s.key)
		}
		if addressesOf(push[s.key]) == want {
			return
		}
	}
}

// These are the stale lists of networknt/light-4j's issues 2375, 376 and 579.
func TestNoListGoesStale(t *testing.T) {
	shared := newRig(t)
	shared.dev()
	run := func(name, serviceID string, test func(s subscriber)) {
		t.Run(name, func(t *testing.T) {
			r := *shared
			r.T = t
			r.register(serviceID, "127.0.0.2", 80, lasting)
			s := r.subscribe(serviceID)
			s.await("127.0.0.2")
			test(s)
		})
	}
	run("when an instance comes back at another address", "moved", func(s subscriber) {
		s.register("moved", "127.0.0.3", 80, lasting)
		s.await("127.0.0.2 127.0.0.3")
		s.register("moved", "127.0.0.2", 80, `{"interval":100}`) // and it never deregisters
		s.await("127.0.0.3")
	})
	run("when the last instance goes", "last", func(s subscriber) {
		s.deregister("last", "127.0.0.2")
		s.await("")
		s.expect(s.send("GET", "/services/lookup?serviceId=last", ""), "200 []")
	})
	run("when all go and return", "back", func(s subscriber) {
		s.register("back", "127.0.0.2", 80, `{"interval":100,"deregisterCriticalServiceAfter":100}`)
		s.await("")
		s.awaitAnswer("/services/health?serviceId=back", "200 []")
		s.register("back", "127.0.0.2", 80, lasting)
		s.await("127.0.0.2")
	})
}

func TestAnOutageLongerThanATTLExpiresNobodyAndClosesNoSocket(t *testing.T) {
	const ttl = 3 * time.Second
	r := newRig(t)
	r.nodes("--anonymous", "all")
	r.leader()
	s := r.subscribe("orders")
	s.await("")
	r.register("orders", "a", 80, `{"interval":3000}`)
	r.members.Signal(syscall.SIGSTOP, 1, 2, 3)
	time.Sleep(ttl + time.Second) // the outage itself
	resumed := time.Now()
	r.members.Signal(syscall.SIGCONT, 1, 2, 3)

	s.await("a")
	s.await("")
	if lasted := time.Since(resumed); lasted < ttl { // a slow machine only makes it longer
		t.Fatalf("it expired %v after the outage", lasted)
	}
}
