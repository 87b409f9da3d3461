package wide

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/client"
)

var errWrongReply = errors.New("a reply is wrong")

// sender sends a message or a query, and waits for the reply.
type sender func(context.Context, []byte) ([]byte, error)

func callerOn(c *client.Client) sender {
	return func(ctx context.Context, msg []byte) ([]byte, error) { return c.Call(ctx, msg) }
}

// calls has goroutines share one session, each with one Call in flight.
func calls(ctx context.Context, t *trial, goroutines int) error {
	return callThrough(ctx, t, slices.Repeat([]sender{callerOn(t.Client)}, goroutines))
}

// sessions opens count sessions, and keeps one Call in flight on each.
func sessions(ctx context.Context, t *trial, count int) error {
	started := time.Now()
	if err := t.openSessions(ctx, count); err != nil {
		return err
	}
	t.recordTime("open", time.Since(started))
	var senders []sender
	for _, session := range t.sessions {
		senders = append(senders, callerOn(session))
	}
	return callThrough(ctx, t, senders)
}

func callThrough(ctx context.Context, t *trial, senders []sender) error {
	payloads := make([]load.Payloads, len(senders))
	for i := range payloads {
		payloads[i] = load.NewPayloads(messageSize)
	}
	var total uint64
	return t.rate(report.MessagesPerSecond, func(d time.Duration) (uint64, error) {
		count, err := load.Repeat(ctx, len(senders), d, func(ctx context.Context, i int) error {
			return senders[i].echo(ctx, payloads[i].Next())
		})
		if err != nil {
			return 0, err
		}
		total += count
		return count, t.AwaitReplicas(ctx, total)
	})
}

func callEcho(ctx context.Context, c *client.Client, msg []byte) error {
	return callerOn(c).echo(ctx, msg)
}

func (send sender) echo(ctx context.Context, msg []byte) error {
	reply, err := send(ctx, msg)
	if err == nil && !bytes.Equal(reply, msg) {
		return errWrongReply
	}
	return err
}

// largeMessages floods with messages of size bytes.
func largeMessages(ctx context.Context, t *trial, size int) error {
	rate, err := load.NewGenerator(t).Flood(ctx, size, t.period())
	if err == nil {
		t.record("rate", rate*float64(size)/(1<<20), report.MiBPerSecond)
	}
	return err
}

func linearizableQueries(ctx context.Context, t *trial, goroutines int) error {
	return queries(ctx, t, goroutines)
}

func staleQueries(ctx context.Context, t *trial, goroutines int) error {
	return queries(ctx, t, goroutines, client.Stale())
}

// queries has goroutines share one session, each with one Query in flight.
func queries(ctx context.Context, t *trial, goroutines int, options ...client.QueryOption) error {
	ask := func(ctx context.Context, q []byte) ([]byte, error) { return t.Client.Query(ctx, q, options...) }
	return queryThrough(ctx, t, slices.Repeat([]sender{ask}, goroutines))
}

func queryThrough(ctx context.Context, t *trial, senders []sender) error {
	const messages = 7
	if err := load.NewGenerator(t).Burst(ctx, messageSize, messages); err != nil {
		return err
	}
	if err := t.AwaitReplicas(ctx, messages); err != nil {
		return err
	}
	want := binary.LittleEndian.AppendUint64(nil, messages)
	return t.rate(report.QueriesPerSecond, func(d time.Duration) (uint64, error) {
		return load.Repeat(ctx, len(senders), d, func(ctx context.Context, i int) error {
			answer, err := senders[i](ctx, nil)
			if err == nil && !bytes.Equal(answer, want) {
				return fmt.Errorf("a query returned %x, not %x", answer, want)
			}
			return err
		})
	})
}
