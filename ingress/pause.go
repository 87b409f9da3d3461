package ingress

import "context"

// pause asks a sequencer to stand still.
type pause struct {
	until  <-chan struct{}
	landed chan struct{} // closed once nothing is in flight
}

// Pause stops the sequencer until ctx ends, and returns once its entries in flight have been
// applied. Messages wait meanwhile. The pause is only in this epoch's memory, so it does
// not keep a later epoch, here or on another member, from adding to the log.
func (in *Ingress) Pause(ctx context.Context) error {
	e := in.current.Load()
	if e == nil {
		return nil
	}
	p := pause{until: ctx.Done(), landed: make(chan struct{})}
	for pauses := e.sequencer.pauses; ; pauses = nil {
		select {
		case pauses <- p:
		case <-p.landed:
			return nil
		case <-e.ctx.Done():
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// standStill serves a pause, and any that overlap it.
func (s *sequencer) standStill(ctx context.Context, first pause) error {
	for len(s.inFlight) > 0 {
		select {
		case outcome := <-s.inFlight[0].proposal.Done():
			if err := s.land(outcome); err != nil {
				return err
			}
		case <-first.until:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	close(first.landed)
	for active := []pause{first}; len(active) > 0; {
		select {
		case another := <-s.pauses:
			close(another.landed)
			active = append(active, another)
		case <-active[0].until:
			active = active[1:]
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
