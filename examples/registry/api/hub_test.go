package api

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/route"
)

func follower(t *testing.T, h *hub, key schema.Key) *keySet {
	t.Helper()
	due := newKeySet()
	if err := h.subscribe(key, due); err != nil {
		t.Fatal(err)
	}
	return due
}

func TestASubscriptionHasALimitOfSize(t *testing.T) {
	frame := "http://localhost:0/orders?"
	frame += strings.Repeat("x", schema.MaxSubscriptionSize-len(frame))
	if key, err := parseSubscription([]byte(frame)); key != "orders" || err != nil {
		t.Fatalf("at the limit: %q, %v", key, err)
	}
	if _, err := parseSubscription([]byte(frame + "x")); err == nil {
		t.Fatal("a longer one was taken")
	}
}

func TestAHubHasALimitOfFeeds(t *testing.T) {
	h := newHub()
	due := follower(t, h, "orders")
	for i := range schema.MaxFeeds - 1 {
		if err := h.subscribe(schema.Key(strconv.Itoa(i)), due); err != nil {
			t.Fatal(err)
		}
	}
	if refusal, ok := errors.AsType[*route.Error](h.subscribe("more", due)); !ok || refusal.Status != http.StatusTooManyRequests {
		t.Fatalf("past the limit: %v", refusal)
	}
	follower(t, h, "orders")
	h.unsubscribe("0", due)
	follower(t, h, "more")
}

func TestAnOldReadDoesNotLandInANewFeed(t *testing.T) {
	h := newHub()
	due := follower(t, h, "orders")
	read(t, h, func() []byte {
		h.unsubscribe("orders", due)
		due = follower(t, h, "orders")
		return []byte("1 orders [1]")
	})
	if got := h.take(due); len(got) > 0 {
		t.Fatalf("got %q", got)
	}
}

// read refreshes the key "orders" with a query that answer serves.
func read(t *testing.T, h *hub, answer func() []byte) {
	t.Helper()
	if err := h.refresh("orders", func([]byte) ([]byte, error) { return answer(), nil }); err != nil {
		t.Fatal(err)
	}
}

func TestEventsAndReadsNeverTakeAListBack(t *testing.T) {
	h := newHub()
	due := follower(t, h, "orders")
	h.stale.drain()
	hear := func(event string) {
		t.Helper()
		if err := h.hear([]byte(event)); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(push string, reads int) {
		t.Helper()
		woken := len(due.ready) > 0
		if woken {
			<-due.ready
		}
		var got string
		for _, p := range h.take(due) {
			got += string(p.frame)
		}
		if stale := h.stale.drain(); got != push || woken != (push != "") || len(stale) != reads {
			t.Fatalf("pushed %q (woken: %v) and would read %q; want %q and %d reads", got, woken, stale, push, reads)
		}
	}
	read(t, h, func() []byte { // overtaken by an event
		hear("2 orders [2]")
		expect("", 0)
		return []byte("1 orders [1]")
	})
	expect(`{"orders":[2]}`, 0)
	hear("3 orders [3]")
	expect(`{"orders":[3]}`, 0)
	hear("4 orders ")
	expect("", 1)
	read(t, h, func() []byte { return []byte("6 orders [6]") }) // ahead of the events
	expect(`{"orders":[6]}`, 0)
	hear("5 orders [5]")
	hear("6 orders [6]")
	hear("7 other ")
	expect("", 0)
}

func TestASubscriptionNamesItsTagEitherWay(t *testing.T) {
	for _, query := range []string{"environment=uat&", "tag=uat", "tag=uat&environment="} {
		if key, err := parseSubscription([]byte("http://localhost:0/orders?" + query)); key != "orders|uat" || err != nil {
			t.Errorf("%s: %q, %v", query, key, err)
		}
	}
}
