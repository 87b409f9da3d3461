package rig

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/rpc"
)

// Metrics is what a member tells Prometheus, by name.
type Metrics map[string]string

// Scrape reads the metrics of the member at address.
func Scrape(ctx context.Context, client *rpc.Client, address string) (Metrics, error) {
	body, err := client.Send(ctx, http.MethodGet, address, "/metrics", nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	metrics, lines := Metrics{}, bufio.NewScanner(body)
	for lines.Scan() {
		name, value, _ := strings.Cut(lines.Text(), " ")
		metrics[name] = value
	}
	return metrics, lines.Err()
}

// Value fails if there is no such metric.
func (m Metrics) Value(name string) (float64, error) {
	value, err := strconv.ParseFloat(m[name], 64)
	if err != nil {
		return 0, fmt.Errorf("there is no %s", name)
	}
	return value, nil
}

// Metric returns every member's value of one metric, in order of id.
func (r *Rig) Metric(ctx context.Context, name string) ([]float64, error) {
	client, values := rpc.NewClient(nil), make([]float64, len(r.Addresses))
	defer client.Close()
	for i, address := range r.Addresses {
		metrics, err := Scrape(ctx, client, address)
		if err == nil {
			values[i], err = metrics.Value(name)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the metrics of node %d: %w", i+1, err)
		}
	}
	return values, nil
}
