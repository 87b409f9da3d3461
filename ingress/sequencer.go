package ingress

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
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
	// checkDelay is how long the hash of the last outputs waits for an entry to carry it.
	checkDelay = 300 * time.Millisecond
	// landingPatience bounds the wait for entries in flight at the end of an epoch.
	landingPatience = 200 * time.Millisecond
)

var errClockUntrusted = errors.New("the clock disagrees with the majority's")

// sequencer turns the queue into the entries of one epoch.
type sequencer struct {
	config *Config
	epoch  machine.Epoch
	queue  *queue
	notice *atomic.Pointer[fb.NoticeT]
	pauses chan pause

	entry    *wire.EntryBuilder
	sequence uint64 // of the next entry
	inFlight []flight
	proposed time.Time  // when the last entry was
	checked  *fb.CheckT // the last hash proposed in this epoch
}

type flight struct {
	proposal raft.Proposal
	applied  chan struct{} // may be nil
	proposed time.Time
}

func newSequencer(config *Config, notice *atomic.Pointer[fb.NoticeT], id machine.Epoch) *sequencer {
	return &sequencer{config: config, notice: notice, epoch: id, queue: newQueue(), pauses: make(chan pause), entry: wire.NewEntryBuilder()}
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
		case p := <-s.pauses:
			if err := s.standStill(ctx, p); err != nil {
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
		progress := s.config.Replica.Progress()
		needed, applied := s.queue.fill(s.entry, !progress.Draining && !progress.Suspended && !s.refusing())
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

func (s *sequencer) refusing() bool { return s.notice.Load().Refusing != "" }

// untilTick says when an empty entry is needed, if one is: to fire timers, or to
// let the followers compare outputs that no later entry has vouched for.
func (s *sequencer) untilTick() (wait time.Duration, needed bool) {
	progress := s.config.Replica.Progress()
	if progress.Draining || s.checked == nil {
		return 0, true
	}
	idle, wait := time.Since(s.proposed), time.Duration(math.MaxInt64)
	if progress.HasTimer && !s.refusing() {
		wait, needed = minTickInterval-idle, true
		if now, _ := s.config.Clock(); !progress.TimerDueAt(now) {
			wait = max(wait, progress.NextTimer.Sub(now))
		}
	}
	if progress.Hash != s.checked.Hash {
		wait, needed = min(wait, checkDelay-idle), true
	}
	return wait, needed
}

func (s *sequencer) propose(applied chan struct{}) error {
	now, trusted := s.config.Clock()
	if !trusted {
		return errClockUntrusted
	}
	table := &s.entry.Entry
	if table.Marker == nil { // until that is applied, the replica may be behind
		at := s.config.Replica.Progress()
		if err := s.config.Replica.Unsound(); err != nil {
			return err
		}
		table.Check = &fb.CheckT{Entry: at.Entry, Hash: at.Hash}
		s.checked = table.Check
	}
	table.Term, table.Counter, table.Sequence, table.Time = s.epoch.Term, s.epoch.Counter, s.sequence, now.UnixNano()
	proposal, err := s.config.Group.Propose(s.entry.Finish())
	if err != nil {
		return err
	}
	s.sequence++
	s.proposed = time.Now()
	s.inFlight = append(s.inFlight, flight{proposal, applied, s.proposed})
	return nil
}

// land takes the outcome of the oldest entry in flight.
func (s *sequencer) land(outcome raft.Outcome) error {
	oldest := s.inFlight[0]
	s.inFlight = append(s.inFlight[:0], s.inFlight[1:]...)
	if err := oldest.proposal.Finish(outcome); err != nil {
		return err
	}
	s.config.Committed(time.Since(oldest.proposed))
	if oldest.applied != nil {
		close(oldest.applied)
	}
	return nil
}

// awaitLanding lets the entries in flight commit. A member that is to take over
// must have applied the whole log.
func (s *sequencer) awaitLanding() {
	for deadline := time.After(landingPatience); len(s.inFlight) > 0; {
		select {
		case outcome := <-s.inFlight[0].proposal.Done():
			_ = s.land(outcome) // the clients resend what is in doubt
		case <-deadline:
			return
		}
	}
}
