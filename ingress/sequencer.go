package ingress

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/raft"
)

const (
	// maxInFlight entries are proposed and not yet applied. While they are out the
	// next batch gathers, so batches grow with load and nothing waits to fill one.
	maxInFlight = 3
	// maxFullInFlight is the limit for entries that waiting could not make larger.
	maxFullInFlight = 8
	// minTickInterval spaces the empty entries that fire timers.
	minTickInterval = time.Millisecond
	// maxTimerSleep bounds how late a step of the clock can make a timer.
	maxTimerSleep = 250 * time.Millisecond
)

var errClockUntrusted = errors.New("the clock disagrees with the majority's")

// sequencer turns the queue into the entries of one epoch.
type sequencer struct {
	config *Config
	epoch  machine.Epoch
	queue  *queue

	entry    *wire.EntryBuilder
	sequence uint64 // of the next entry
	inFlight []flight
	proposed time.Time // when the last entry was
}

type flight struct {
	proposal raft.Proposal
	applied  chan struct{} // may be nil
}

func newSequencer(config *Config, id machine.Epoch) *sequencer {
	return &sequencer{config: config, epoch: id, queue: newQueue(), entry: wire.NewEntryBuilder()}
}

// open commits the epoch's marker.
func (s *sequencer) open(ctx context.Context, marker *fb.MarkerT) error {
	s.entry.Entry.Marker = marker
	if err := s.propose(nil); err != nil {
		return err
	}
	select {
	case outcome := <-s.inFlight[0].proposal.Done():
		return s.land(outcome)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run proposes entries until ctx ends or one's fate is in doubt.
func (s *sequencer) run(ctx context.Context) error {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		if err := s.proposeWaiting(); err != nil {
			return err
		}
		var landed <-chan raft.Outcome
		var work <-chan struct{}
		var tick <-chan time.Time
		if len(s.inFlight) < maxFullInFlight {
			work = s.queue.wake
		}
		if len(s.inFlight) > 0 {
			landed = s.inFlight[0].proposal.Done()
		} else if wait, needed := s.untilTick(); needed {
			alarm.Reset(min(wait, maxTimerSleep))
			tick = alarm.C
		}
		select {
		case outcome := <-landed:
			if err := s.land(outcome); err != nil {
				return err
			}
		case <-work:
		case <-tick:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *sequencer) proposeWaiting() error {
	for len(s.inFlight) < maxInFlight || len(s.inFlight) < maxFullInFlight && s.queue.fillsEntry() {
		// A backlog of timers drains before more messages are admitted.
		needed, applied := s.queue.fill(s.entry, !s.config.Replica.Progress().Draining)
		if !needed && len(s.inFlight) == 0 {
			wait, wanted := s.untilTick()
			needed = wanted && wait <= 0
		}
		if !needed {
			return nil
		}
		if err := s.propose(applied); err != nil {
			return err
		}
	}
	return nil
}

// untilTick says when timers need an empty entry, if they do.
func (s *sequencer) untilTick() (wait time.Duration, needed bool) {
	progress := s.config.Replica.Progress()
	if progress.Draining || !progress.HasTimer {
		return 0, progress.Draining
	}
	wait = minTickInterval - time.Since(s.proposed)
	if now, _ := s.config.Clock(); !progress.TimerDueAt(now) {
		wait = max(wait, progress.NextTimer.Sub(now))
	}
	return wait, true
}

func (s *sequencer) propose(applied chan struct{}) error {
	now, trusted := s.config.Clock()
	if !trusted {
		return errClockUntrusted
	}
	table := &s.entry.Entry
	table.Term, table.Counter, table.Sequence, table.Time = s.epoch.Term, s.epoch.Counter, s.sequence, now.UnixNano()
	proposal, err := s.config.Group.Propose(s.entry.Finish())
	if err != nil {
		return err
	}
	s.sequence++
	s.proposed = time.Now()
	s.inFlight = append(s.inFlight, flight{proposal, applied})
	return nil
}

// land takes the outcome of the oldest entry in flight.
func (s *sequencer) land(outcome raft.Outcome) error {
	oldest := s.inFlight[0]
	s.inFlight = append(s.inFlight[:0], s.inFlight[1:]...)
	if err := oldest.proposal.Finish(outcome); err != nil {
		return err
	}
	if oldest.applied != nil {
		close(oldest.applied)
	}
	return nil
}
