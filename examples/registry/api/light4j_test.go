package api

import (
	"bytes"
	"net/http"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

func TestOnlyAPushThatEndsLight4jsEmptyListIsHeld(t *testing.T) {
	h := newHolder()
	h.cover("a")
	h.cover("b")
	var now time.Time
	for i, step := range []struct {
		after           time.Duration
		key, list, want string
	}{
		{key: "other", list: "[]", want: `{"other":[]}`},
		{key: "other", list: "[1]", want: `{"other":[1]}`},
		{key: "a", list: "[]"},
		{after: holdTime}, // a first list that is empty is never sent
		{key: "a", list: "[1]"},
		{after: holdTime - 1, key: "a", list: "[2]"},
		{key: "b", list: "[1]"},
		{after: 1, want: `{"a":[2]}`},
		{key: "a", list: "[3]", want: `{"a":[3]}`},
		{key: "a", list: "[]", want: `{"a":[]}`},
		{key: "a", list: "[4]"},
		{key: "a", list: "[]"}, // the client may have looked up [4]
		{after: holdTime, want: `{"b":[1]}{"a":[]}`},
		{key: "a", list: "[5]"},
		{after: holdTime, key: "a", list: "[6]", want: `{"a":[6]}`},
		{after: holdTime},
	} {
		var fresh []push
		if step.key != "" {
			fresh = []push{{schema.Key(step.key), []byte(`{"` + step.key + `":` + step.list + "}")}}
		}
		now = now.Add(step.after)
		if got := string(bytes.Join(h.admit(fresh, now), nil)); got != step.want {
			t.Fatalf("step %d: sent %q, want %q", i, got, step.want)
		}
	}
}

func TestLight4jIsToldFromOtherSubscribers(t *testing.T) {
	for _, test := range []struct {
		agent, query string
		want         bool
	}{
		{"", "?", true},
		{"", "?environment=uat&", true},
		{"", "?environment=uat", false},
		{"", "", false},
		{"Go-http-client/1.1", "?", false},
	} {
		r := &http.Request{Header: http.Header{"User-Agent": {test.agent}}}
		if got := fromLight4j(r, []byte("https://localhost:0/orders"+test.query)); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
