package main

import (
	"context"
	"errors"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/lockstep/lockstep/examples/registry/discovery"
)

func TestTheGoClientOutlivesItsMemberAndRegistersAgain(t *testing.T) {
	r := newRig(t)
	r.nodes("--anonymous", "all")
	leader := r.leader()
	r.base = "http://" + r.members.Address(leader%3+1)
	registry, err := discovery.New(discovery.Config{URLs: []string{"http://" + r.members.Address(leader), r.base}})
	r.check(err)
	cache := registry.NewCache()
	defer cache.Close()
	await := func(want string) {
		t.Helper()
		for {
			instances, err := cache.Lookup(r.ctx, "orders", "")
			if r.check(err); addressesOf(instances) == want {
				return
			}
			r.pause(want)
		}
	}
	await("")
	registration := discovery.Registration{
		ServiceID: "orders", Protocol: "http", Address: "a", Port: 80, Check: discovery.Check{Interval: 900},
	}
	lease, err := registry.Register(r.ctx, registration)
	r.check(err)
	await("a")

	r.members.Kill(leader)
	r.deregister("orders", "a")
	r.register("orders", "b", 80, lasting)
	await("a b")
	ended, cancel := context.WithCancel(r.ctx)
	cancel()
	r.check(lease.Close(ended))
	r.expect(r.send("GET", "/services/summary", ""), `"instances":1,`)
	await("b")

	registration.Check.HealthPath = "/"
	_, err = registry.Register(r.ctx, registration)
	if refusal, ok := errors.AsType[*discovery.Refusal](err); !ok || refusal.Status != 400 {
		t.Fatalf("a node allows probes by default: %v", err)
	}
}

func TestALookupReturnsTheRegistrysRefusal(t *testing.T) {
	r := newRig(t)
	sign := r.issuer()
	r.dev("--jwt-key", r.path("jwt.pem"))
	for status, path := range map[int]string{401: "", 403: "", 404: "/elsewhere"} {
		config := discovery.Config{URLs: []string{r.base + path}}
		if status != 401 {
			config.Token = func() string { return sign(jwt.MapClaims{"scope": "shop.w"}) }
		}
		registry, err := discovery.New(config)
		r.check(err)
		cache := registry.NewCache()
		_, err = cache.Lookup(r.ctx, "orders", "")
		cache.Close()
		if refusal, ok := errors.AsType[*discovery.Refusal](err); !ok || refusal.Status != status || r.ctx.Err() != nil {
			t.Fatalf("want %d, got %v", status, err)
		}
	}
}
