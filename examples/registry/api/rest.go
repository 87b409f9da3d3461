// Package api is the registry's REST and WebSocket API, which every member serves.
package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/registry/probe"
	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/route"
)

// Config is a member's settings for the API.
type Config struct {
	// Networks are those that the prober may reach.
	Networks probe.Networks
	// AnonymousREST and AnonymousSocket ask for no credentials, even where the node has a way to check some.
	AnonymousREST, AnonymousSocket bool
}

// endpoint returns its answer as JSON.
type endpoint func(r *http.Request, from route.Caller) ([]byte, error)

// Mount adds the routes to one member.
func (config Config) Mount(router route.Router) {
	rest, sockets := router, router
	if config.AnonymousREST {
		rest = router.Anonymous()
	}
	if config.AnonymousSocket {
		sockets = router.Anonymous()
	}
	rest.Handle("POST /services", serve(config.register))
	rest.Handle("DELETE /services", serve(deregister))
	rest.Handle("PUT /services/check", serve(heartbeat))
	rest.Handle("GET /services", serve(listAll))
	rest.Handle("GET /services/lookup", serve(byKey(func(key schema.Key) schema.Query { return schema.Query{Lookup: key} })))
	rest.Handle("GET /services/health", serve(byKey(func(key schema.Key) schema.Query { return schema.Query{Entries: key} })))
	rest.Handle("GET /services/summary", serve(summarize))

	hub := newHub()
	router.Go(hub.run)
	sockets.HandleSocket("GET /ws", hub.serve)
}

func serve(answer endpoint) route.Handler {
	return func(w http.ResponseWriter, r *http.Request, from route.Caller) error {
		body, err := answer(r, from)
		if err != nil {
			return withStatus(err)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // it fails only if the caller has gone
		return nil
	}
}

func call(r *http.Request, from route.Caller, command schema.Command) ([]byte, error) {
	return from.Client.Call(r.Context(), schema.Encode(command), client.WithIdempotencyKey(from.IdempotencyKey))
}

func ask(r *http.Request, from route.Caller, query schema.Query) ([]byte, error) {
	switch consistency := parameter(r, "consistency"); consistency {
	case "", "linearizable":
		return from.Client.Query(r.Context(), schema.Encode(query))
	case "stale":
		return from.Client.Query(r.Context(), schema.Encode(query), client.Stale())
	default:
		return nil, schema.Invalid("consistency", "is %.40q: choose linearizable or stale", consistency)
	}
}

func (config Config) register(r *http.Request, from route.Caller) ([]byte, error) {
	var registration schema.Registration
	if err := decode(r, &registration); err != nil {
		return nil, err
	}
	if err := cmp.Or(schema.Require(from.Principal, schema.Write), registration.Validate(), config.Networks.Admit(&registration)); err != nil {
		return nil, err
	}
	return call(r, from, schema.Command{Register: &registration})
}

func deregister(r *http.Request, from route.Caller) ([]byte, error) {
	key, err := keyOf(r)
	if err != nil {
		return nil, err
	}
	address := parameter(r, "address")
	if address == "" {
		return nil, schema.Invalid("address", "is missing")
	}
	port, err := strconv.Atoi(parameter(r, "port"))
	if err != nil {
		return nil, schema.Invalid("port", "is %.40q: give a number", parameter(r, "port"))
	}
	if err := schema.CheckPlace(address, port); err != nil {
		return nil, err
	}
	return call(r, from, schema.Command{Deregister: schema.NewSlot(key, address, port)})
}

func heartbeat(r *http.Request, from route.Caller) ([]byte, error) {
	var beat schema.Heartbeat
	if err := decode(r, &beat); err != nil {
		return nil, err
	}
	return call(r, from, schema.Command{Heartbeat: &beat})
}

func byKey(query func(schema.Key) schema.Query) endpoint {
	return func(r *http.Request, from route.Caller) ([]byte, error) {
		key, err := keyOf(r)
		if err != nil {
			return nil, err
		}
		return ask(r, from, query(key))
	}
}

func summarize(r *http.Request, from route.Caller) ([]byte, error) {
	return ask(r, from, schema.Query{Summary: new(parameter(r, "contains"))})
}

// listAll reads page by page, so each list is of one moment but the whole is not.
func listAll(r *http.Request, from route.Caller) ([]byte, error) {
	all := map[schema.Key]json.RawMessage{}
	for after := schema.Key(""); ; {
		answer, err := ask(r, from, schema.Query{ListsAfter: &after})
		if err != nil {
			return nil, err
		}
		var page map[schema.Key]json.RawMessage
		if err := json.Unmarshal(answer, &page); err != nil {
			return nil, err
		}
		if len(page) == 0 {
			return json.Marshal(all)
		}
		maps.Copy(all, page)
		after = slices.Max(slices.Collect(maps.Keys(page)))
	}
}
