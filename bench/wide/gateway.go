package wide

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/lockstep/lockstep/bench/rig"
)

// gatewayCalls keeps one POST in flight on each of that many connections.
func gatewayCalls(ctx context.Context, t *trial, connections int) error {
	return callThrough(ctx, t, posters(ctx, t, "/lockstep/call", connections))
}

func gatewayQueries(ctx context.Context, t *trial, connections int) error {
	return queryThrough(ctx, t, posters(ctx, t, "/lockstep/query", connections))
}

// posters returns senders that each keep a connection until ctx ends. They all go to
// one follower, as two in three would from a caller that does not know the leader.
func posters(ctx context.Context, t *trial, path string, count int) []sender {
	url := "http://" + t.Addresses[t.Leader()%rig.Members] + path
	senders := make([]sender, count)
	for i := range senders {
		transport := &http.Transport{DisableCompression: true}
		context.AfterFunc(ctx, transport.CloseIdleConnections)
		senders[i] = func(ctx context.Context, body []byte) ([]byte, error) { return post(ctx, transport, url, body) }
	}
	return senders
}

func post(ctx context.Context, transport *http.Transport, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, errors.Join(err, response.Body.Close())
}
