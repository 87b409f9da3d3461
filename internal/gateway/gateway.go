// Package gateway lets HTTP and WebSocket callers reach the service through any member:
// by Lockstep's own routes, and by those that the service mounts. It is a native client
// on their behalf, so finding the leader and resending after a failover are package client's work.
package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/route"
)

const (
	// requestTimeout is the longest that a request waits for the cluster.
	requestTimeout = 10 * time.Second
	// writeTimeout is how long a reader has to take an answer or a message.
	writeTimeout = 10 * time.Second
	// farewell is how long a stopping node waits for others to take in that it is.
	farewell = 250 * time.Millisecond
	// streamsPerSocket is what [route.Caller] promises.
	streamsPerSocket = 16
)

// Config is what the gateway needs of its node.
type Config struct {
	// Authenticate returns the caller's principal, or an error with a status of package rpc.
	Authenticate func(*http.Request) (principal string, err error)
	// Dial opens a session for a principal.
	Dial func(ctx context.Context, principal string) (*client.Client, error)
	// QueryStale asks this member's replica. It needs no session, since opening one needs a leader.
	QueryStale func(ctx context.Context, principal string, q []byte) ([]byte, error)
	// Members returns the members' addresses.
	Members func() []string
	TLS     bool
	// Connections holds a token for each of the port's upgraded client connections.
	Connections chan struct{}
	// These are the node's limits, from which the gateway takes its own.
	MaxMessageSize, MaxSessions, MaxStreams int64

	Log zerolog.Logger
}

// Gateway is one member's.
type Gateway struct {
	config  Config
	mux     *http.ServeMux
	mounted bool // the service has routes
	traffic *traffic
	pool    *pool
	tasks   []route.Task

	open  context.Context // ends when draining begins
	drain context.CancelCauseFunc
	life  context.Context
	end   context.CancelFunc
}

// New returns a gateway with the routes that mounts add, or what is wrong with those.
func New(config Config, mounts []func(route.Router)) (*Gateway, error) {
	g := &Gateway{config: config, mux: http.NewServeMux(), traffic: newTraffic(config.Connections)}
	g.life, g.end = context.WithCancel(context.Background())
	g.open, g.drain = context.WithCancelCause(g.life)
	g.pool = newPool(g.life, config.Dial, int(max(1, config.MaxSessions/10)), int(max(1, config.MaxStreams/streamsPerSocket)))
	g.addOwnRoutes()
	var faults []error
	for _, mount := range mounts {
		mount(router{gateway: g, authenticate: config.Authenticate, faults: &faults})
	}
	return g, errors.Join(faults...)
}

// Handler returns the handler for the whole of server, which must not be serving yet.
// node gets what is not the gateway's, and guard keeps browsers from both. It also starts the tasks.
func (g *Gateway) Handler(server *http.Server, node http.Handler, guard func(http.Handler) http.Handler) http.Handler {
	g.traffic.observe(server)
	for _, task := range g.tasks {
		go g.supervise(task)
	}
	ours, node := g.admitMembersPages(guard(g.mux)), guard(node)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isOwnRoute(r) || g.mounted && !isReserved(r.URL.Path) {
			ours.ServeHTTP(w, r)
		} else {
			node.ServeHTTP(w, r)
		}
	})
}

// Drain refuses new requests, ends the sockets, waits for the answers that are owed,
// and closes the sessions. The member must still be working. ctx cuts it short.
func (g *Gateway) Drain(ctx context.Context) {
	started, lively := time.Now(), g.traffic.lively()
	answered, socketsEnded := g.traffic.stop()
	g.drain(errStopping)
	await(ctx, answered, requestTimeout+time.Second)
	sessionsClosed := g.pool.close()
	await(ctx, socketsEnded, farewell)
	await(ctx, sessionsClosed, farewell) // without a leader they expire later
	if lively {
		// A request that meets the port's closing has an unknown outcome, and one that is refused has not.
		await(ctx, nil, farewell-time.Since(started))
	}
}

// Close abandons whatever is left.
func (g *Gateway) Close() {
	g.traffic.stop()
	g.drain(errStopping)
	g.pool.close()
	g.end()
}

func await(ctx context.Context, done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
}
