package gateway_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/route"
)

var testRoutes = cluster.WithRoutes(func(router route.Router) {
	who := func(w http.ResponseWriter, r *http.Request, from route.Caller) error {
		seen, err := from.Client.Call(r.Context(), nil)
		if err == nil {
			fmt.Fprintf(w, "%s is %s", from.Principal, seen)
		}
		return err
	}
	router.Handle("GET /who", who)
	router.Anonymous().Handle("GET /anyone", who)
	router.HandleStatic("GET /page", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Join(router.Origins(), " "))
	}))
	router.HandleSocket("GET /echo", func(s route.Socket, _ *http.Request, _ route.Caller) error {
		for message := range s.Received() {
			if len(message.Data) == 0 {
				break
			}
			if err := s.SendText(message.Data); err != nil {
				return err
			}
		}
		return nil
	})
	router.Handle("/", func(w http.ResponseWriter, r *http.Request, _ route.Caller) error {
		switch r.URL.Path {
		case "/teapot":
			return fmt.Errorf("wrapped: %w", route.Errorf(http.StatusTeapot, "TEAPOT", "short and stout"))
		case "/broken":
			return errors.New("the password is swordfish")
		case "/panic":
			panic("as asked")
		}
		_, err := io.Copy(w, r.Body)
		return err
	})
})

func TestMountedRoutesServeAndLeaveTheNodesOwnAlone(t *testing.T) {
	c := alone(t, cluster.Config{}, testRoutes)
	expect(t, c.post("/lockstepper", "body"), "200 body")
	expect(t, c.get("/who"), "422 ERROR")
	expect(t, c.get("/teapot"), "418 TEAPOT")
	if got := expect(t, c.get("/broken"), "500 INTERNAL"); strings.Contains(got.message, "swordfish") || !strings.Contains(c.cluster.Log(), "swordfish") {
		t.Errorf("the caller got %q", got.message)
	}
	expect(t, c.post("/panic", ""), "Post ...") // the connection is dropped

	s := c.open("/echo")
	expect(t, s.say(websocket.MessageText, "one").next(), "text one")
	expect(t, s.say(websocket.MessageText, "").next(), "1000 ")

	expect(t, c.get("/lockstep/unknown"), "404 ...")
	expect(t, c.get("/metrics"), "200 # HELP...")
	testnodes.Equal(t, c.cluster.Dial().Ask("total"), "0")
}

func TestABadRouteFailsTheStart(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 1, cluster.Config{})
	for pattern, want := range map[string]string{
		"POST /lockstep/call": "the node keeps", "/lockstep/{rest...}": "the node keeps", "/lockstep": "the node keeps",
		"POST /healthz": "the node keeps", "/%6Detrics": "the node keeps", "GET /debug/pprof/mine": "the node keeps",
		"example.com/x": "no host", "": "no host", "/{open": "bad wildcard", "GET /who": "conflicts with", "/nil": "is nil",
	} {
		nodes.Options = []cluster.Option{testRoutes, cluster.WithRoutes(func(router route.Router) {
			if pattern == "/nil" {
				router.Handle(pattern, nil)
			} else {
				router.HandleStatic(pattern, http.NotFoundHandler())
			}
		})}
		node, err := nodes.TryStart(1)
		if err == nil {
			err = node.Close()
		}
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, fmt.Sprintf("cannot add the route %q", pattern)) {
			t.Errorf("%q: got %v, want %q", pattern, err, want)
		}
	}
}
