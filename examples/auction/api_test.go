package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// api makes a request such as "GET /api/auctions", and returns the status and the body.
func (d dev) api(request, body string) string {
	d.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(d.t.Context(), method, "http://"+d.address+path, strings.NewReader(body))
	if err != nil {
		d.t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		d.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		d.t.Fatal(err)
	}
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func TestTheAPINamesWhatIsWrongAndChangesNothing(t *testing.T) {
	t.Parallel()
	d := startDev(t)
	const create, bid = "POST /api/auctions", "POST /api/auctions/1/bids"
	for _, test := range []struct{ request, body, want string }{
		{create, ``, "400 .*one JSON object"},
		{create, `[]`, "400 .*one JSON object"},
		{create, `{"creator":500,"name":"Vase"} {}`, "400 .*one JSON object"},
		{create, `{"creator":500,"name":null}`, "400 .*name.* is missing"},
		{create, `{"creator":500,"name":7}`, "400 .*name.* must be a string"},
		{create, `{"creator":500,"name":"Vase","colour":"blue"}`, "400 .*colour.* is not a field"},
		{create, `{"creator":500,"name":"Vase","start":"soon"}`, "400 .*start.*: write now"},
		{create, `{"creator":500,"name":"Vase","duration":"1h","end":"2h"}`, "400 .*not both"},
		{create, `{"creator":500,"name":"Vase","duration":"0s"}`, "422 .*INVALID_END_TIME"},
		{create, `{"creator":500,"name":" "}`, "422 .*INVALID_NAME"},
		{bid, `{"bidder":501}`, "400 .*price.* is missing"},
		{bid, `{"bidder":501,"price":1.5}`, "400 .*price.*whole number"},
		{bid, `{"bidder":501,"price":9223372036854775808}`, "400 .*price.*64 bits"},
		{bid, `{"bidder":501,"price":"5"}`, "422 .*UNKNOWN_AUCTION"},
		{"PUT /api/participants/ada", `{"name":"Ada"}`, "400 .*the id in the path"},
		{"PUT /api/minimum-duration", `{"minimum_duration":"-1s"}`, "422 .*INVALID_DURATION"},
		{"DELETE /api/auctions", ``, "405 "},
		{"GET /static/..%2Fweb.go", ``, "40[04] "},
		{"GET /api/auctions", ``, `200 \[\]\n`},
	} {
		if got := d.api(test.request, test.body); !regexp.MustCompile("^" + test.want).MatchString(got) {
			t.Errorf("%s %s: got %s, want %s", test.request, test.body, got, test.want)
		}
	}
}

func TestTheAPIsWatchListsTheAuctionsAndFollowsOneToItsClose(t *testing.T) {
	t.Parallel()
	d := startDev(t)
	match(t, d.api("PUT /api/minimum-duration", `{"minimum_duration":"0s"}`), `^200 {"minimum_duration":"0s"}`)
	match(t, d.api("POST /api/auctions", `{"creator":500,"name":"Chart","start":"1h"}`), `^201 {"id":1,"status":"PRE_OPEN"`)
	socket, _, err := websocket.Dial(t.Context(), "ws://"+d.address+"/api/watch", nil) //nolint:bodyclose // the library closes it
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = socket.CloseNow() }()
	next := func() string {
		for {
			_, message, err := socket.Read(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(string(message), `"quiet"`) {
				return string(message)
			}
		}
	}
	match(t, next(), `^{"event":"listed","auctions":\[{"id":1,.*"name":"Chart".*\],"members":\["http://`+d.address+`",`)
	match(t, d.api("POST /api/auctions", `{"creator":500,"name":"Vase","end":"1ms"}`), `^201 `)
	match(t, next(), `^{"event":"created",.*"id":2,.*"name":"Vase"`)
	match(t, next(), `^{"event":"updated",.*"id":2,"status":"OPEN"`)
	match(t, next(), `^{"event":"updated",.*"id":2,"status":"CLOSED"`)
	_, message, err := socket.Read(t.Context())
	match(t, fmt.Sprintf("%s%v", message, err), `^{"event":"quiet"}\n<nil>$`)
}
