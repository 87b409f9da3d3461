package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/route"
)

const (
	keyHeader     = "Idempotency-Key"
	timeoutHeader = "Lockstep-Timeout"
)

// bodyHandler is a [route.Handler] that is given the body, and no client.
type bodyHandler func(w http.ResponseWriter, r *http.Request, from route.Caller, body []byte) error

// answering serves a request that the node will finish before it stops.
func (g *Gateway) answering(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(requestTimeout + writeTimeout)) // if it is closed, writing says so
		err := g.traffic.beginRequest(r)
		if err == nil {
			err = serve(w, r)
		}
		if err != nil {
			g.fail(w, r, err)
		}
	})
}

func (g *Gateway) static(handler http.Handler) http.Handler {
	return g.answering(func(w http.ResponseWriter, r *http.Request) error {
		handler.ServeHTTP(w, r)
		return nil
	})
}

// request checks all that can be checked without the cluster.
func (g *Gateway) request(authenticate authenticator, handler bodyHandler) http.Handler {
	return g.answering(func(w http.ResponseWriter, r *http.Request) error {
		timeout, err := timeoutOf(r)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		r = r.WithContext(ctx)
		from, err := identify(r, authenticate)
		if err != nil {
			return err
		}
		body, err := g.readBody(w, r)
		if err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store")
		return handler(w, r, from, body)
	})
}

func (g *Gateway) withSession(handler route.Handler) bodyHandler {
	return func(w http.ResponseWriter, r *http.Request, from route.Caller, body []byte) error {
		r.Body = io.NopCloser(bytes.NewReader(body))
		return g.pool.with(r.Context(), from, forRequest, func(from route.Caller) error { return handler(w, r, from) })
	}
}

func identify(r *http.Request, authenticate authenticator) (from route.Caller, err error) {
	if err := checkOrigin(r); err != nil {
		return from, err
	}
	if from.Principal, err = authenticate(r); err != nil {
		return from, refusedAccess(err)
	}
	// An empty key is most likely an unset variable, and ignoring it would make a retry apply twice.
	if keys := r.Header[keyHeader]; len(keys) > 1 || len(keys) == 1 && (keys[0] == "" || len(keys[0]) > wire.MaxNameSize) {
		return from, route.BadRequest("give at most one %s, of 1 to %d bytes", keyHeader, wire.MaxNameSize)
	}
	from.IdempotencyKey = r.Header.Get(keyHeader)
	return from, nil
}

func timeoutOf(r *http.Request) (time.Duration, error) {
	text := r.Header.Get(timeoutHeader)
	if text == "" {
		return requestTimeout, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 || timeout > requestTimeout {
		return 0, route.BadRequest("%s is %.40q: write a duration such as 500ms, of at most %v", timeoutHeader, text, requestTimeout)
	}
	return timeout, nil
}

// readBody comes before any wait for a leader, which could outlast the port's time for reading.
func (g *Gateway) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	limit := g.config.MaxMessageSize
	if r.ContentLength <= limit {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
		if err == nil {
			return body, nil
		}
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); !tooLarge {
			return nil, route.BadRequest("cannot read the body: %v", err)
		}
	}
	return nil, route.Errorf(http.StatusRequestEntityTooLarge, codeTooLarge, "the body is past the limit of %d bytes", limit)
}
