package gateway

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// traffic limits the requests and sockets in progress, and knows when there are none.
//
// A request lasts until its connection is idle or closed. Its handler's return is too
// early to stop the node at, since the server sends the end of an answer after that.
type traffic struct {
	connections             chan struct{}
	maxRequests, maxSockets int

	mu        sync.Mutex
	stopped   bool
	answering map[net.Conn]bool
	open      int       // sockets
	latest    time.Time // when a request was last admitted

	requests, sockets sync.WaitGroup
}

type connKey struct{}

// newTraffic leaves half the connections to native clients, of which the gateway is one.
func newTraffic(connections chan struct{}) *traffic {
	limit := cap(connections)
	return &traffic{connections: connections, maxRequests: max(1, limit/4), maxSockets: max(1, limit/2), answering: map[net.Conn]bool{}}
}

func (t *traffic) observe(server *http.Server) {
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	track := server.ConnState
	server.ConnState = func(c net.Conn, state http.ConnState) {
		if track(c, state); state != http.StateNew && state != http.StateActive {
			t.endRequest(c)
		}
	}
}

func (t *traffic) beginRequest(r *http.Request) error {
	c, _ := r.Context().Value(connKey{}).(net.Conn)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.stopped:
		return errStopping
	case len(t.answering) >= t.maxRequests:
		return busy(t.maxRequests, "HTTP requests in progress")
	}
	t.answering[c], t.latest = true, time.Now()
	t.requests.Add(1)
	return nil
}

func (t *traffic) endRequest(c net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.answering[c] {
		delete(t.answering, c)
		t.requests.Done()
	}
}

func (t *traffic) beginSocket() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.stopped:
		return errStopping
	case t.open >= t.maxSockets:
		return busy(t.maxSockets, "WebSockets")
	}
	select {
	case t.connections <- struct{}{}:
	default:
		return busy(cap(t.connections), "connections")
	}
	t.open++
	t.sockets.Add(1)
	return nil
}

func (t *traffic) endSocket() {
	t.mu.Lock()
	defer t.mu.Unlock()
	<-t.connections
	t.open--
	t.sockets.Done()
}

// lively reports whether more requests are likely to be on their way.
func (t *traffic) lively() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.latest) < time.Second
}

// stop admits nothing more. Each channel is closed when the last of its kind has ended.
func (t *traffic) stop() (requests, sockets <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	return whenDone(&t.requests), whenDone(&t.sockets)
}
