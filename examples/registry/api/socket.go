package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/route"
)

// serve takes subscriptions and sends pushes. It does not use the caller's session,
// so the socket outlives that.
func (h *hub) serve(s route.Socket, r *http.Request, from route.Caller) error {
	if err := schema.Require(from.Principal, schema.Read); err != nil {
		return withStatus(err)
	}
	due, subscribed, held := newKeySet(), map[schema.Key]bool{}, newHolder()
	defer func() {
		for key := range subscribed {
			h.unsubscribe(key, due)
		}
	}()
	for {
		var fresh []push
		select {
		case message, open := <-s.Received():
			if !open {
				return nil
			}
			key, err := parseSubscription(message.Data)
			if err != nil {
				return withStatus(err)
			}
			if !subscribed[key] && len(subscribed) >= schema.MaxSubscriptions {
				return route.BadRequest("a socket has at most %d subscriptions", schema.MaxSubscriptions)
			}
			if err := h.subscribe(key, due); err != nil {
				return err
			}
			subscribed[key] = true
			if fromLight4j(r, message.Data) {
				held.cover(key)
			}
		case <-due.ready:
			fresh = h.take(due)
		case <-held.due():
		}
		for _, frame := range held.admit(fresh, time.Now()) {
			if err := s.SendText(frame); err != nil {
				return err
			}
		}
	}
}

// parseSubscription reads PROTOCOL://HOST:PORT/SERVICEID?environment=TAG&, in which nothing is escaped.
func parseSubscription(frame []byte) (schema.Key, error) {
	if len(frame) > schema.MaxSubscriptionSize {
		return "", schema.Invalid("the subscription", "is longer than %d bytes", schema.MaxSubscriptionSize)
	}
	_, rest, hasProtocol := strings.Cut(string(frame), "://")
	_, rest, hasPath := strings.Cut(rest, "/")
	if !hasProtocol || !hasPath {
		return "", schema.Invalid("the subscription", "is not of the form http://localhost:0/SERVICEID?environment=TAG")
	}
	serviceID, query, _ := strings.Cut(rest, "?")
	var tag string
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); value != "" && (name == "environment" || name == "tag") {
			tag = value
		}
	}
	// The clone keeps the key from holding the whole frame in memory.
	return schema.NewKey(strings.Clone(serviceID), tag), schema.CheckNames(serviceID, tag)
}
