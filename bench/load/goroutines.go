package load

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// InParallel runs count goroutines, and returns the first error.
func InParallel(ctx context.Context, count int, run func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range count {
		group.Go(func() error { return run(ctx, i) })
	}
	return group.Wait()
}

// Repeat has each goroutine do an operation over and over for d, and counts them.
func Repeat(ctx context.Context, goroutines int, d time.Duration, operation func(ctx context.Context, i int) error) (uint64, error) {
	var over atomic.Bool
	var total atomic.Uint64
	defer time.AfterFunc(d, func() { over.Store(true) }).Stop()
	err := InParallel(ctx, goroutines, func(ctx context.Context, i int) error {
		ctx, cancel := context.WithCancel(ctx) // goroutines that share a context contend for its channel
		defer cancel()
		var count uint64
		for ; !over.Load(); count++ {
			if err := operation(ctx, i); err != nil {
				return err
			}
		}
		total.Add(count)
		return nil
	})
	return total.Load(), err
}

// WhileWaiting repeats step, at least once, until wait returns.
func WhileWaiting(ctx context.Context, step func() error, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waited := make(chan error, 1)
	go func() { waited <- wait(ctx) }()
	for {
		if err := step(); err != nil {
			return err
		}
		select {
		case err := <-waited:
			return err
		default:
		}
	}
}
