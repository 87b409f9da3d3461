package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/client"
)

// load sends random messages through a pipeline, and checks every reply.
type load struct {
	pipeline *client.Pipeline
	random   []byte
	size     int
	sent     uint64
	checked  uint64
	fault    error
}

const randomSize = 1 << 20

func newLoad(c *client.Client, size int) *load {
	l := &load{random: make([]byte, randomSize+size), size: size}
	_, _ = rand.Read(l.random)
	l.pipeline = c.Pipeline(func(reply []byte, err error) {
		if l.fault == nil && (err != nil || !bytes.Equal(reply, l.message(l.checked))) {
			l.fault = fmt.Errorf("reply %d is wrong (%w)", l.checked, err)
		}
		l.checked++
	})
	return l
}

func (l *load) message(number uint64) []byte {
	start := number * uint64(l.size+1) % randomSize
	return l.random[start:][:l.size]
}

// run sends until done, which it asks now and then, and waits for the replies.
func (l *load) run(ctx context.Context, done func() bool) error {
	for !done() {
		for range 1 + 32<<10/(l.size+1) {
			if err := l.pipeline.Send(ctx, l.message(l.sent)); err != nil {
				return err
			}
			l.sent++
		}
	}
	if err := l.pipeline.Flush(ctx); err != nil {
		return err
	}
	return l.fault
}

func after(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().After(end) }
}

func echoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "echo", Short: "Measure pipelined throughput", Args: cobra.NoArgs}
	size := cmd.Flags().Int("size", 32, "bytes in a message")
	runs := cmd.Flags().Int("runs", 3, "clusters to measure")
	duration := cmd.Flags().Duration("duration", 5*time.Second, "length of a run, after a warm-up")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		rates := make([]float64, max(*runs, 1))
		for i := range rates {
			err := withTarget(cmd.Context(), func(t target) (err error) {
				rates[i], err = measureEcho(cmd.Context(), t, *size, *duration)
				return err
			})
			if err != nil {
				return err
			}
		}
		fmt.Printf("median: %.2f million messages a second\n", median(rates)/1e6)
		return nil
	}
	return cmd
}

// measureEcho stops the clock only when all three replicas have applied everything.
func measureEcho(ctx context.Context, t target, size int, duration time.Duration) (perSecond float64, err error) {
	l := newLoad(t.client, size)
	if err := l.run(ctx, after(2*time.Second)); err != nil {
		return 0, err
	}
	var before, end runtime.MemStats
	runtime.ReadMemStats(&before)
	warmUp, started := l.sent, time.Now()
	if err := l.run(ctx, after(duration)); err != nil {
		return 0, err
	}
	runtime.ReadMemStats(&end)
	if err := t.awaitReplicas(ctx, l.sent); err != nil {
		return 0, err
	}
	count := float64(l.sent - warmUp)
	perSecond = count / time.Since(started).Seconds()
	fmt.Printf("%.2f million messages a second, %.4f client allocations a message\n", perSecond/1e6, float64(end.Mallocs-before.Mallocs)/count)
	return perSecond, nil
}
