package load

import (
	"context"
	"time"
)

// Flood sends as fast as the subject allows, and returns messages a second.
// The clock stops when all replicas have applied everything.
func (g *Generator) Flood(ctx context.Context, size int, period Period) (float64, error) {
	var before uint64
	took, err := g.measure(ctx, period, func(d time.Duration) error {
		before = g.sent
		return g.FloodUntil(ctx, size, After(d))
	})
	return float64(g.sent-before) / took.Seconds(), err
}

// FloodUntil sends until done, which it asks now and then, and waits for the replies.
func (g *Generator) FloodUntil(ctx context.Context, size int, done func() bool) error {
	const bytesBetweenChecks = 32 << 10
	g.begin(NewPayloads(size), nil)
	for !done() {
		if err := g.send(ctx, 1+bytesBetweenChecks/(size+1)); err != nil {
			return err
		}
	}
	return g.flush(ctx)
}
