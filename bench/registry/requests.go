package registry

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// callers is how many requests are in progress, spread over the members.
const callers = 96

// request is one HTTP request. Its answer must be a 200 that holds want exactly count times.
type request struct {
	method, path, body string
	want               string
	count              int
}

type caller struct {
	transport *http.Transport
	addresses []string
}

func newCaller(addresses []string) *caller {
	return &caller{&http.Transport{MaxIdleConnsPerHost: callers, DisableCompression: true}, addresses}
}

var answers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// send goes to the member whose turn it is.
func (c *caller) send(ctx context.Context, turn int, r request) error {
	made, err := http.NewRequestWithContext(ctx, r.method, "http://"+c.addresses[turn%len(c.addresses)]+r.path, strings.NewReader(r.body))
	if err != nil {
		return err
	}
	response, err := c.transport.RoundTrip(made)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	answer, _ := answers.Get().(*bytes.Buffer)
	defer answers.Put(answer)
	answer.Reset()
	if _, err := answer.ReadFrom(response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || bytes.Count(answer.Bytes(), []byte(r.want)) != r.count {
		return fmt.Errorf("%s %s: want %d of %s, got %s: %.200s", r.method, r.path, r.count, r.want, response.Status, answer)
	}
	return nil
}

// flood sends requests 0 to n-1, or those that it can begin within d, and returns their rate.
func (c *caller) flood(ctx context.Context, n int, d time.Duration, nth func(int) request) (perSecond float64, err error) {
	var next, done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for turn := range callers {
		group.Go(func() error {
			for i := int(next.Add(1) - 1); i < n && (i == 0 || time.Since(start) < d); i = int(next.Add(1) - 1) {
				if err := c.send(ctx, turn, nth(i)); err != nil {
					return err
				}
				done.Add(1)
			}
			return nil
		})
	}
	err = group.Wait()
	return float64(done.Load()) / time.Since(start).Seconds(), err
}

func (c *caller) sendAll(ctx context.Context, n int, nth func(int) request) error {
	_, err := c.flood(ctx, n, math.MaxInt64, nth)
	return err
}

func (t *trial) rate(ctx context.Context, workload string, most int, nth func(int) request) error {
	perSecond, err := t.flood(ctx, most, t.Duration, nth)
	if err != nil {
		return fmt.Errorf("%s: %s: %w", t.system, workload, err)
	}
	t.record(workload, perSecond, requestsPerSecond)
	return nil
}

// rates measures what both systems do. Registrations come last, since they add instances.
func (t *trial) rates(ctx context.Context, lookup func(service string, stale bool) request, register func(i int) request) error {
	lookups := func(stale bool) func(int) request {
		return func(i int) request { return lookup(serviceOf(i%t.services()*perService), stale) }
	}
	if err := t.rate(ctx, "lookups", math.MaxInt, lookups(false)); err != nil {
		return err
	}
	if err := t.rate(ctx, "stale-lookups", math.MaxInt, lookups(true)); err != nil {
		return err
	}
	return t.rate(ctx, "registrations", maxAdded, func(i int) request { return register(t.Instances + i) })
}
