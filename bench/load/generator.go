// Package load sends random messages to an echo service, checks every reply and
// times them. Every system with a Go client is driven by this one generator.
package load

import (
	"bytes"
	"context"
	"fmt"
	"time"
)

// Pipeline sends messages without waiting for each reply.
type Pipeline interface {
	Send(ctx context.Context, msg []byte) error
	// Flush waits until every reply so far has been handled.
	Flush(ctx context.Context) error
}

// Subject is a cluster that echoes, and a client of it.
type Subject interface {
	// Pipeline returns a pipeline whose replies go to handle, in order.
	Pipeline(handle func(reply []byte, err error)) Pipeline
	// AwaitReplicas waits until every replica has applied exactly count messages.
	AwaitReplicas(ctx context.Context, count uint64) error
	// Measure runs the part of a workload that counts, so that it can be profiled.
	Measure(run func() error) error
}

// Period is how long a workload runs.
type Period struct{ WarmUp, Measured time.Duration }

// Generator is the only sender to its subject. It runs one workload at a time.
type Generator struct {
	subject  Subject
	pipeline Pipeline
	outgoing Payloads
	sent     uint64

	_ [128]byte // the fields below are the handler's, which runs on another core

	expected Payloads
	onReply  func()
	fault    error
}

// NewGenerator returns a generator for a subject that has had no message yet.
func NewGenerator(subject Subject) *Generator {
	g := &Generator{subject: subject}
	g.pipeline = subject.Pipeline(g.check)
	return g
}

func (g *Generator) check(reply []byte, err error) {
	if (!bytes.Equal(reply, g.expected.Next()) || err != nil) && g.fault == nil {
		if g.fault = err; err == nil {
			g.fault = fmt.Errorf("a reply of %d bytes differs from its message", len(reply))
		}
	}
	if g.onReply != nil {
		g.onReply()
	}
}

// Sent is how many messages have been sent.
func (g *Generator) Sent() uint64 { return g.sent }

// Burst sends count messages of size bytes, and waits for the replies.
func (g *Generator) Burst(ctx context.Context, size, count int) error {
	return g.BurstOf(ctx, NewPayloads(size), count)
}

// BurstOf is Burst with the given messages.
func (g *Generator) BurstOf(ctx context.Context, messages Payloads, count int) error {
	g.begin(messages, nil)
	if err := g.send(ctx, count); err != nil {
		return err
	}
	return g.flush(ctx)
}

// begin sets up the next messages. None may be in flight.
func (g *Generator) begin(messages Payloads, onReply func()) {
	g.outgoing, g.expected, g.onReply = messages, messages, onReply
}

func (g *Generator) send(ctx context.Context, count int) error {
	for range count {
		if err := g.pipeline.Send(ctx, g.outgoing.Next()); err != nil {
			return err
		}
	}
	g.sent += uint64(count)
	return nil
}

func (g *Generator) flush(ctx context.Context) error {
	if err := g.pipeline.Flush(ctx); err != nil {
		return err
	}
	return g.fault
}

// measure runs a workload to warm up and again for the record. Each run ends
// only when every replica has caught up; took includes that wait.
func (g *Generator) measure(ctx context.Context, period Period, run func(time.Duration) error) (took time.Duration, err error) {
	complete := func(d time.Duration) error {
		started := time.Now()
		if err := run(d); err != nil {
			return err
		}
		err := g.subject.AwaitReplicas(ctx, g.sent)
		took = time.Since(started)
		return err
	}
	if err := complete(period.WarmUp); err != nil {
		return 0, err
	}
	err = g.subject.Measure(func() error { return complete(period.Measured) })
	return took, err
}

// After returns a function that reports whether d has passed.
func After(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Until(end) <= 0 }
}
