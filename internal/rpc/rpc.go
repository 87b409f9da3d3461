// Package rpc is JSON over HTTP on a member's port, for other members and for operators.
package rpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	dialTimeout    = 3 * time.Second
	idleTimeout    = 30 * time.Second
	maxRequestSize = 4 << 20 // a catalog at its limits has about 3 MiB
	maxAnswerSize  = 256 << 20
	maxErrorSize   = 4 << 10
)

// Error is a member's refusal. It travels as a status and a line of text.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [*Error].
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// StatusOf returns the status of the [*Error] in err, or 0.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// Client calls members. It uses no proxy and follows no redirect.
type Client struct {
	scheme    string
	transport *http.Transport
}

// NewClient returns a client that speaks TLS, unless config is nil.
func NewClient(config *tls.Config) *Client {
	c := &Client{scheme: "https", transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSClientConfig: config, TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout: idleTimeout, DisableCompression: true,
	}}
	if config == nil {
		c.scheme = "http"
	}
	return c
}

// Close closes the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Send makes a request, and returns the body of a success. target is a path and any query.
func (c *Client) Send(ctx context.Context, method, address, target string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, (&url.URL{Scheme: c.scheme, Host: address}).String()+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorSize)) // the status is enough to act on
	return nil, &Error{Status: response.StatusCode, Message: strings.TrimSpace(string(text))}
}

// None is the request or the answer of a method that has none.
type None struct{}

// Method is a path that takes an In by POST and answers with an Out.
type Method[In, Out any] string

// Call calls the method of the member at address.
func (m Method[In, Out]) Call(ctx context.Context, c *Client, address string, in In) (out Out, err error) {
	request, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	answer, err := c.Send(ctx, http.MethodPost, address, string(m), request)
	if err != nil {
		return out, err
	}
	defer func() { _ = answer.Close() }()
	content, err := io.ReadAll(io.LimitReader(answer, maxAnswerSize))
	if err == nil && json.Unmarshal(content, &out) != nil {
		err = fmt.Errorf("%s does not answer as a Lockstep member does", address)
	}
	return out, err
}

// Pattern is the method's, for a mux.
func (m Method[In, Out]) Pattern() string { return "POST " + string(m) }

// Decode reads a request. An empty body is the zero In.
func (Method[In, Out]) Decode(w http.ResponseWriter, r *http.Request) (in In, err error) {
	content, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestSize))
	if err == nil && len(content) > 0 {
		err = json.Unmarshal(content, &in)
	}
	if err != nil {
		return in, Errorf(http.StatusBadRequest, "cannot read the request: %v", err)
	}
	return in, nil
}

// Serve returns the method's pattern and handler.
func (m Method[In, Out]) Serve(serve func(context.Context, In) (Out, error)) (string, http.HandlerFunc) {
	return m.Pattern(), func(w http.ResponseWriter, r *http.Request) {
		if in, err := m.Decode(w, r); err != nil {
			Fail(w, err)
		} else if out, err := serve(r.Context(), in); err != nil {
			Fail(w, err)
		} else {
			Reply(w, out)
		}
	}
}

// Reply answers with JSON.
func Reply[Out any](w http.ResponseWriter, out Out) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(out) // it fails only if the asker has gone
}

// Fail answers with an error. One that has no status is a refusal that trying again will not change.
func Fail(w http.ResponseWriter, err error) {
	status := StatusOf(err)
	if status == 0 {
		status = http.StatusConflict
	}
	http.Error(w, err.Error(), status)
}
