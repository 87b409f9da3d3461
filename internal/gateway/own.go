package gateway

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/route"
)

const (
	callPath       = "/lockstep/call"
	queryPath      = "/lockstep/query"
	staleQueryPath = "/lockstep/stale-query"
	watchPath      = "/lockstep/watch"
)

func isOwnRoute(r *http.Request) bool {
	switch r.URL.Path {
	case callPath, watchPath:
		return true
	case queryPath, staleQueryPath:
		return r.Header.Get("Upgrade") == "" || r.Method != http.MethodGet // or it is a native client's
	default:
		return false
	}
}

func (g *Gateway) addOwnRoutes() {
	authenticate := g.config.Authenticate
	g.mux.Handle(callPath, g.byPost(g.throughSession(call)))
	g.mux.Handle(queryPath, g.byPost(g.throughSession(query)))
	g.mux.Handle(staleQueryPath, g.byPost(func(ctx context.Context, from route.Caller, q []byte) ([]byte, error) {
		return g.config.QueryStale(ctx, from.Principal, q)
	}))
	g.mux.Handle(watchPath, g.socket(authenticate, watch))
}

// exchange turns a request's body into its answer's.
type exchange func(ctx context.Context, from route.Caller, body []byte) ([]byte, error)

func call(ctx context.Context, from route.Caller, msg []byte) ([]byte, error) {
	return from.Client.Call(ctx, msg, client.WithIdempotencyKey(from.IdempotencyKey))
}

func query(ctx context.Context, from route.Caller, q []byte) ([]byte, error) {
	return from.Client.Query(ctx, q)
}

// throughSession lets go of the session before the answer is written, so that a slow reader holds none.
func (g *Gateway) throughSession(ask exchange) exchange {
	return func(ctx context.Context, from route.Caller, body []byte) (reply []byte, err error) {
		err = g.pool.with(ctx, from, forRequest, func(from route.Caller) error {
			reply, err = ask(ctx, from, body)
			return err
		})
		return reply, err
	}
}

func (g *Gateway) byPost(ask exchange) http.Handler {
	return g.request(g.config.Authenticate, func(w http.ResponseWriter, r *http.Request, from route.Caller, body []byte) error {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			return route.Errorf(http.StatusMethodNotAllowed, "BAD_METHOD", "use POST, with the message as the body")
		}
		reply, err := ask(r.Context(), from, body)
		if err == nil {
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
			_, _ = w.Write(reply) // it fails only if the caller has gone
		}
		return err
	})
}

// watch takes one message, and sends its reply and then the topic's events, as text if the message was.
func watch(s route.Socket, r *http.Request, from route.Caller) error {
	parameters := r.URL.Query()
	if len(parameters["topic"]) != 1 {
		return route.BadRequest("name one topic, as in %s?topic=news", watchPath)
	}
	if from.IdempotencyKey != "" {
		return route.BadRequest("a watch takes no Idempotency-Key: its message must be safe to repeat")
	}
	var first route.Message
	select {
	case first = <-s.Received(): // if it is closed, so is the context
	case <-time.After(requestTimeout):
		return route.BadRequest("send a first message, which may be empty, within %v", requestTimeout)
	}
	send := s.SendBinary
	if first.Text {
		send = s.SendText
	}
	opening, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	next, stream, err := from.Client.Watch(opening, parameters.Get("topic"), first.Data)
	if err != nil {
		return err
	}
	defer stream.Close()

	ctx, refuse := context.WithCancelCause(r.Context())
	defer refuse(nil)
	go func() {
		if _, more := <-s.Received(); more {
			refuse(route.BadRequest("a watch takes one message: POST others to %s", callPath))
		}
	}()
	for err == nil {
		if err = send(next); err == nil {
			next, err = stream.Next(ctx)
		}
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, client.ErrUnsubscribed):
		return nil
	default:
		return err
	}
}
