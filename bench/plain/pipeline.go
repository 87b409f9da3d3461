package plain

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
)

// pipeline is the client. It is for one sending goroutine.
type pipeline struct {
	out          *frameWriter
	window, sent int64

	handled  atomic.Int64
	progress chan struct{}
	broken   chan struct{} // closed once err is set
	err      error
}

func newPipeline(socket net.Conn, window int, handle func([]byte, error)) *pipeline {
	p := &pipeline{window: int64(window), progress: make(chan struct{}, 1), broken: make(chan struct{})}
	p.out = newFrameWriter(socket, p.broken)
	go func() {
		defer close(p.broken)
		var handled int64
		p.err = readFrames(socket, func(reply []byte, last bool) error {
			handle(reply, nil)
			if handled++; last {
				p.handled.Store(handled)
				notify(p.progress)
			}
			return nil
		})
	}()
	return p
}

func (p *pipeline) Send(ctx context.Context, msg []byte) error {
	if err := p.awaitInFlight(ctx, p.window-1); err != nil {
		return err
	}
	p.out.write(msg)
	p.sent++
	return nil
}

func (p *pipeline) Flush(ctx context.Context) error { return p.awaitInFlight(ctx, 0) }

func (p *pipeline) awaitInFlight(ctx context.Context, most int64) error {
	for p.sent-p.handled.Load() > most {
		select {
		case <-p.progress:
		case <-p.broken:
			return fmt.Errorf("the leader hung up: %w", p.err)
		case <-ctx.Done():
			return fmt.Errorf("%d messages are unanswered: %w", p.sent-p.handled.Load(), ctx.Err())
		}
	}
	return nil
}
