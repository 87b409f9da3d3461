package gateway_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/route"
)

// caller makes requests of one member.
type caller struct {
	t       *testing.T
	cluster *testnodes.Cluster
	client  *http.Client
	base    string
	header  http.Header
}

func callerOf(t *testing.T, c *testnodes.Cluster, id int) caller {
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return caller{t: t, cluster: c, client: &http.Client{Transport: transport}, base: "http://" + c.Addresses[id-1], header: http.Header{}}
}

// alone starts a cluster of one.
func alone(t *testing.T, config cluster.Config, options ...cluster.Option) caller {
	t.Helper()
	t.Parallel()
	config.ElectionTimeout = 100 * time.Millisecond // it has nobody to wait for
	c := testnodes.New(t, 1, config)
	c.Options = options
	c.Start(1)
	return callerOf(t, c, 1)
}

func (c caller) with(name, value string) caller {
	c.header = c.header.Clone()
	c.header.Add(name, value)
	return c
}

// answer is a response. Its summary is the status, and then the error's code or else the body.
type answer struct {
	summary, message string
	header           http.Header
}

func summarize(response *http.Response, err error) answer {
	if response == nil {
		return answer{summary: err.Error()}
	}
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return answer{summary: err.Error()}
	}
	var failure struct{ Error route.Error }
	if response.Header.Get("Content-Type") == "application/json" && json.Unmarshal(body, &failure) == nil {
		body = []byte(failure.Error.Code)
	}
	return answer{fmt.Sprintf("%d %s", response.StatusCode, body), failure.Error.Message, response.Header}
}

func (c caller) send(method, path string, body io.Reader) answer {
	request, err := http.NewRequestWithContext(c.cluster.Ctx, method, c.base+path, body)
	if err != nil {
		return answer{summary: err.Error()}
	}
	request.Header, request.Host = c.header, c.header.Get("Host")
	return summarize(c.client.Do(request))
}

func (c caller) post(path, body string) answer {
	return c.send(http.MethodPost, path, strings.NewReader(body))
}

func (c caller) get(path string) answer { return c.send(http.MethodGet, path, nil) }
func (c caller) call(msg string) answer { return c.post("/lockstep/call", msg) }
func (c caller) query(q string) answer  { return c.post("/lockstep/query", q) }
func (c caller) stale(q string) answer  { return c.post("/lockstep/stale-query", q) }

// expect checks an answer's summary: all of it, or its start if want ends in "...".
func expect(t *testing.T, got answer, want string) answer {
	t.Helper()
	if start, partial := strings.CutSuffix(want, "..."); got.summary != want && (!partial || !strings.HasPrefix(got.summary, start)) {
		t.Fatalf("got %.200q (%s), want %q", got.summary, got.message, want)
	}
	return got
}

type socket struct {
	*websocket.Conn

	caller caller
}

// dial returns the answer to a handshake that is refused.
func (c caller) dial(path string, subprotocols ...string) (socket, answer) {
	options := &websocket.DialOptions{HTTPClient: c.client, HTTPHeader: c.header, Host: c.header.Get("Host"), Subprotocols: subprotocols}
	conn, response, err := websocket.Dial(c.cluster.Ctx, c.base+path, options)
	if err != nil {
		return socket{}, summarize(response, err)
	}
	conn.SetReadLimit(-1)
	c.t.Cleanup(func() { _ = conn.CloseNow() })
	return socket{conn, c}, answer{summary: "101"}
}

func (c caller) handshake(path string, subprotocols ...string) answer {
	_, got := c.dial(path, subprotocols...)
	return got
}

func (c caller) open(path string, subprotocols ...string) socket {
	c.t.Helper()
	s, got := c.dial(path, subprotocols...)
	expect(c.t, got, "101")
	return s
}

// watch opens a watch with a text message.
func (c caller) watch(topic, msg string) socket {
	c.t.Helper()
	return c.open("/lockstep/watch?topic="+topic).say(websocket.MessageText, msg)
}

func (s socket) say(kind websocket.MessageType, msg string) socket {
	s.caller.t.Helper()
	if err := s.Write(s.caller.cluster.Ctx, kind, []byte(msg)); err != nil {
		s.caller.t.Fatal(err)
	}
	return s
}

// next is "text DATA", "binary DATA", or a close's code and reason.
func (s socket) next() answer {
	kind, data, err := s.Read(s.caller.cluster.Ctx)
	switch closed, isClose := errors.AsType[websocket.CloseError](err); {
	case isClose:
		return answer{summary: fmt.Sprintf("%d %s", closed.Code, closed.Reason)}
	case err != nil:
		return answer{summary: err.Error()}
	case kind == websocket.MessageText:
		return answer{summary: "text " + string(data)}
	default:
		return answer{summary: "binary " + string(data)}
	}
}
