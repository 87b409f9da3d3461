// Package route is how a service adds HTTP and WebSocket routes to its members'
// ports. Give cluster.WithRoutes a function that takes a [Router].
//
// A handler is ordinary code on one member, outside the replicated state. It reaches
// the service through [Caller.Client]. The node authenticates the caller, refuses
// other sites' pages, applies the gateway's limits, and finishes the requests in
// progress before it stops.
package route

import (
	"context"
	"fmt"
	"net/http"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/sealed"
)

// Router takes one node's routes. Patterns are those of [http.ServeMux], without a host.
//
// The node keeps /lockstep, /debug/pprof and all below them, /healthz, /readyz and
// /metrics. A pattern that names one of those, is malformed or conflicts with another
// fails the node's start. A wildcard never matches them.
type Router interface {
	sealed.Interface

	// Handle adds a route for authenticated callers.
	Handle(pattern string, handler Handler)
	// HandleSocket adds a WebSocket route for authenticated callers.
	HandleSocket(pattern string, handler SocketHandler)
	// HandleStatic adds a route that anyone may use, and that needs no leader, such as a page.
	HandleStatic(pattern string, handler http.Handler)
	// Anonymous returns a router whose routes ask for no credentials and ignore any.
	// Their callers have the empty principal.
	Anonymous() Router
	// Go runs a task on this member for as long as it serves, such as one watch that feeds many sockets.
	Go(task Task)
	// Origins returns the present members as a browser names them, such as
	// "https://10.0.0.1:9001". A page from one may use the routes of all.
	// Call it from a handler.
	Origins() []string
}

// Handler answers a request, or writes nothing and returns an error. An [*Error] or
// an error of package client is sent as JSON, with a status to match. Any other is
// logged, and sent as a 500 without its text.
//
// The request's body has been read into memory, and its context has a deadline.
type Handler func(w http.ResponseWriter, r *http.Request, from Caller) error

// SocketHandler serves a WebSocket, which is closed when it returns: normally for nil,
// or else with 4000 plus the status that a [Handler]'s error would have.
//
// It must return when the request's context ends, which is when the other end
// has gone or the node is stopping.
type SocketHandler func(s Socket, r *http.Request, from Caller) error

// Task is a member's background work. Its client has the empty principal, and is
// lent as [Caller.Client] is. It must return when ctx ends. If it panics or returns an
// error before that, it is started again a second later, with a session that is open.
type Task func(ctx context.Context, c *client.Client) error

// Caller is who made a request.
type Caller struct {
	// Principal is the name in the caller's certificate, or what the token check
	// returned. It is empty where nobody is authenticated.
	Principal string
	// Client is an open session of that principal. Other requests share it, so do
	// not close it, use it after the handler returns, or leave a stream of it open.
	// A socket has room for 16 streams.
	Client *client.Client
	// IdempotencyKey is the Idempotency-Key header or empty, for [client.WithIdempotencyKey].
	IdempotencyKey string
}

// Socket is an open WebSocket. It is safe for concurrent use. A send fails, and ends
// the socket, if the other end does not take the message within ten seconds.
type Socket interface {
	sealed.Interface

	// Received yields the messages that arrive, and is closed when the request's context
	// ends. The other end counts as gone if it sends messages that nobody takes.
	Received() <-chan Message
	// SendText sends a text message, or a binary one if data is not UTF-8.
	SendText(data []byte) error
	// SendBinary sends a binary message.
	SendBinary(data []byte) error
}

// Message is what the other end of a [Socket] sent.
type Message struct {
	Data []byte
	Text bool
}

// Error is a failure as an HTTP caller sees it.
type Error struct {
	// Status is from 400 to 599.
	Status int `json:"-"`
	// Code is for programs, such as "BAD_REQUEST".
	Code string `json:"code"`
	// Message is for people.
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error] with a formatted message.
func Errorf(status int, code, format string, args ...any) error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// BadRequest returns an [*Error] with the status 400 and the code "BAD_REQUEST".
func BadRequest(format string, args ...any) error {
	return Errorf(http.StatusBadRequest, "BAD_REQUEST", format, args...)
}
