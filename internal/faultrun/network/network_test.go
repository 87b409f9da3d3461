package network

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/peers"
	"github.com/lockstep/lockstep/internal/rpc"
)

// It uses the members' own requests, so a change to those cannot make partitions leak.
func TestARuleHoldsOnlyTheLinksThatItNames(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { rpc.Reply(w, peers.Status{}) }))
	defer server.Close()
	n := New()
	defer n.Close()
	address, err := n.Proxy(1, server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	expect := func(from uint64, through bool) {
		t.Helper()
		timeout := 100 * time.Millisecond
		if through {
			timeout = time.Minute
		}
		polling, cancelPoll := context.WithTimeout(t.Context(), timeout)
		defer cancelPoll()
		_, pollErr := peers.Exchange.Call(polling, rpc.NewClient(nil), address, peers.Question{Member: from})
		dialling, cancelDial := context.WithTimeout(t.Context(), timeout)
		defer cancelDial()
		_, _, dialErr := conn.Dial(dialling, address, nil, conn.Request{Endpoint: conn.RaftMessages, From: from})
		if _, answered := errors.AsType[*conn.Refusal](dialErr); answered != through || (pollErr == nil) != through {
			t.Errorf("from %d: %v; %v", from, pollErr, dialErr)
		}
	}
	lift := n.Impose(Rule{Matches: func(from, to Party) bool { return from == 2 && to == 1 }})
	expect(2, false)
	expect(3, true)
	expect(uint64(Clients), true)
	if !lift() {
		t.Error("the rule does not know that it struck")
	}
	expect(2, true)
}
