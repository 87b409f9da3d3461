package compaction

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/replica"
)

const (
	checkInterval = 50 * time.Millisecond
	idleInterval  = 500 * time.Millisecond
	// repairInterval spaces the snapshots that follow panics.
	repairInterval = time.Second
	firstRetry     = time.Second
	lastRetry      = time.Minute
)

// Compactor follows a [Policy] for one group. Its methods are safe for concurrent use.
type Compactor struct {
	// Floor returns the policy's.
	Floor   func() uint64
	Group   *raft.Group
	Replica *replica.Replica
	// Others returns this member's rank among all, their number, and the index that the others have applied.
	Others func() (rank, members, applied uint64)
	// Archive, if set, gets the log before it is removed.
	Archive *history.Archive
	// HasRoom reports whether the disk can take a snapshot. Dragonboat ends the process if it cannot.
	HasRoom func() bool
	// Took is told how long each snapshot took.
	Took func(time.Duration)
	Log  zerolog.Logger

	mu         sync.Mutex // held while a snapshot is taken
	holds      int
	released   sync.Cond // of any hold
	ended      bool
	policy     Policy
	begun      bool
	repairedAt time.Time
	repairs    atomic.Uint64
	alarm      atomic.Pointer[string]
}

// Run takes snapshots as they come due, until ctx ends and none is being written.
// It returns only when nothing is held, so the files may then be erased.
func (c *Compactor) Run(ctx context.Context) {
	defer c.end()
	var last uint64
	for wait, retry := checkInterval, firstRetry; ; {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		index := c.Replica.Progress().Index
		switch {
		case c.takeIfDue() != nil:
			wait, retry = retry, min(2*retry, lastRetry)
		case index == last:
			wait, retry = idleInterval, firstRetry
		default:
			wait, retry = checkInterval, firstRetry
		}
		last = index
	}
}

func (c *Compactor) takeIfDue() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch at, due := c.observe(); {
	case c.holds > 0 || c.Replica.Unsettled() != nil || !c.HasRoom():
		return nil
	case due:
		return c.snapshot(at, false)
	case c.repaired() && time.Since(c.repairedAt) > repairInterval:
		defer func() { c.repairedAt = time.Now() }()
		return c.snapshot(at, true)
	default:
		return nil
	}
}

// Take takes a snapshot now, if there is anything new. The log since the last one stays, for replay.
func (c *Compactor) Take() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.awaitRelease()
	return c.take()
}

func (c *Compactor) take() error {
	if err := c.Replica.Unsettled(); err != nil {
		return err
	}
	if !c.HasRoom() {
		return errors.New("the disk has no room for a snapshot")
	}
	if at, _ := c.observe(); at.Bytes > c.policy.snapshotAt || c.repaired() {
		return c.snapshot(at, true)
	}
	return nil
}

// repaired reports whether the state is not what the stored snapshot and log would give.
func (c *Compactor) repaired() bool { return c.Replica.Progress().Repairs > c.repairs.Load() }

// Hold sees that the stored snapshot and the log after it give the replica's state, and keeps
// them until release, which may be called again. It never waits for another hold.
func (c *Compactor) Hold() (release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended:
		return nil, errors.New("its replica has stopped")
	case !c.repaired():
	case c.holds > 0:
		return nil, errors.New("it needs a snapshot, which must wait for another backup")
	default:
		if err := c.take(); err != nil {
			return nil, err
		}
	}
	c.holds++
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.holds--
		c.released.Broadcast()
	}), nil
}

// awaitRelease is called with c.mu held.
func (c *Compactor) awaitRelease() {
	if c.released.L == nil {
		c.released.L = &c.mu
	}
	for c.holds > 0 {
		c.released.Wait()
	}
}

func (c *Compactor) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	c.awaitRelease()
}

// StoredRepairs is the replica's Repairs as of the last snapshot taken.
func (c *Compactor) StoredRepairs() uint64 { return c.repairs.Load() }

// Alarm says why the last snapshot failed, if it did.
func (c *Compactor) Alarm() (string, bool) {
	if alarm := c.alarm.Load(); alarm != nil {
		return *alarm, true
	}
	return "", false
}

func (c *Compactor) observe() (at Point, due bool) {
	progress := c.Replica.Progress()
	if !c.begun {
		c.begun = true
		extent, _ := c.Group.Stored.Extent() // zeros only keep more of the log
		c.policy.Begin(Point{Index: extent.Snapshot, Bytes: progress.LoadedLogBytes})
	}
	c.policy.Floor = c.Floor()
	c.policy.Rank, c.policy.Members, _ = c.Others()
	at = Point{Index: progress.Index, Bytes: progress.LogBytes}
	return at, c.policy.Observe(at, uint64(progress.Snapshot.Size))
}

func (c *Compactor) snapshot(at Point, keepLast bool) error {
	_, _, othersApplied := c.Others()
	started, compactTo := time.Now(), c.policy.CompactTo(at, othersApplied)
	err := c.archive(at.Index)
	if err != nil {
		compactTo = 0 // a snapshot still keeps restarts short
	}
	if failure := c.Group.Snapshot(compactTo, keepLast); failure != nil && c.Group.Stopped() {
		return failure // it is being erased, which is no cause for alarm
	} else if failure != nil {
		err = fmt.Errorf("the last snapshot failed: %w", failure)
	} else {
		c.policy.Taken(at)
		if stored := c.Replica.Stored(); c.repairs.Swap(stored) < stored {
			c.Log.Info().Uint64("position", c.Replica.Progress().Snapshot.Position).
				Msg("took a snapshot of the repaired state; --skip is not needed for positions up to here")
		}
		c.Took(time.Since(started))
	}
	if err != nil {
		c.alarm.Store(new(err.Error()))
		c.Log.Error().Msgf("%v; the log is kept, and grows until that works", err)
		return err
	}
	c.alarm.Store(nil)
	c.Log.Debug().Uint64("index", at.Index).Uint64("compacted", compactTo).Dur("took", time.Since(started)).Msg("took a snapshot")
	return nil
}

func (c *Compactor) archive(last uint64) error {
	if c.Archive == nil {
		return nil
	}
	if err := c.Archive.Extend(c.Group.Stored.Earliest(), last); err != nil {
		return fmt.Errorf("the archive cannot be written: %w", err)
	}
	return nil
}
