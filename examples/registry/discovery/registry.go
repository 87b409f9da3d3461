// Package discovery is the registry's Go client: [Registry.Register] keeps an instance
// listed, and a [Cache] keeps lists fresh. Both move to another member by themselves.
package discovery

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

const (
	// patience is how long one member gets to answer before the next is tried.
	patience = 2 * time.Second
	// retryPause follows a failed attempt.
	retryPause = 100 * time.Millisecond
	// maxAnswerSize is several times the longest list.
	maxAnswerSize = 16 << 20
)

// The types of the registry's API.
type (
	Registration = schema.Registration
	Instance     = schema.Instance
	Check        = schema.Check
)

// Config says how to reach a registry.
type Config struct {
	// URLs are those of its members, such as "https://10.0.0.1:8438".
	URLs []string
	// HTTP makes the requests, and holds any TLS settings. Default: [http.DefaultClient].
	HTTP *http.Client
	// Token, if set, is asked for a bearer token at each request.
	Token func() string
	// OnError, if set, is told of failures in the background, which are retried. Calls may overlap.
	OnError func(error)
}

// Registry is safe for concurrent use.
type Registry struct {
	config  Config
	current atomic.Int64 // the index of the member in use
}

// New checks the configuration, and contacts nobody.
func New(config Config) (*Registry, error) {
	if len(config.URLs) == 0 {
		return nil, errors.New("no URL of the registry is given")
	}
	for _, text := range config.URLs {
		if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("%q is not a URL such as https://10.0.0.1:8438", text)
		}
	}
	config.HTTP = cmp.Or(config.HTTP, http.DefaultClient)
	if config.OnError == nil {
		config.OnError = func(error) {}
	}
	return &Registry{config: config}, nil
}

// Refusal is an answer that trying again would not change.
type Refusal struct {
	Status        int
	Code, Message string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the registry answered %d: %s", r.Status, r.Message)
}

// withMember calls use with the member in use, and moves on to the next if that fails.
func (r *Registry) withMember(use func(base string) error) error {
	i := r.current.Load()
	err := use(strings.TrimSuffix(r.config.URLs[i], "/"))
	if err != nil {
		r.current.CompareAndSwap(i, (i+1)%int64(len(r.config.URLs)))
	}
	return err
}

func (r *Registry) header() http.Header {
	if r.config.Token == nil {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + r.config.Token()}}
}

// send tries members until one answers or ctx ends. Every request of the API is safe to repeat.
func (r *Registry) send(ctx context.Context, method, path string, body []byte) (answer []byte, err error) {
	for {
		err = r.withMember(func(base string) (err error) {
			answer, err = r.attempt(ctx, method, base+path, body)
			return err
		})
		if _, refused := errors.AsType[*Refusal](err); err == nil || refused {
			return answer, err
		}
		if !pause(ctx, retryPause) {
			return nil, fmt.Errorf("%w: the last attempt: %w", ctx.Err(), err)
		}
	}
}

func (r *Registry) attempt(ctx context.Context, method, address string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = r.header()
	response, err := r.config.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	if response.StatusCode != http.StatusOK {
		return nil, failureOf(response)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxAnswerSize))
}

func failureOf(response *http.Response) error {
	failure := struct{ Error Refusal }{Refusal{Message: http.StatusText(response.StatusCode)}}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswerSize)).Decode(&failure) // a proxy's answer may be anything
	failure.Error.Status = response.StatusCode
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests {
		return errors.New(failure.Error.Error())
	}
	return &failure.Error
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
