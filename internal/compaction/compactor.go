package compaction

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/replica"
)

const (
	checkInterval = 50 * time.Millisecond
	idleInterval  = 500 * time.Millisecond
	firstRetry    = time.Second
	lastRetry     = time.Minute
)

// Compactor follows a [Policy] for one group.
type Compactor struct {
	Policy  Policy
	Group   *raft.Group
	Replica *replica.Replica
	// OthersApplied returns the index that all other members have applied.
	OthersApplied func() uint64
	Log           zerolog.Logger

	alarm atomic.Pointer[string]
}

// Run takes snapshots as they come due, until ctx ends and none is being written.
func (c *Compactor) Run(ctx context.Context) {
	c.Policy.Taken(Point{Bytes: c.Replica.Progress().LoadedLogBytes})
	var last Point
	for wait, retry := checkInterval, firstRetry; ; {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		at, due := c.observe()
		switch {
		case due && c.snapshot(at) != nil:
			wait, retry = retry, min(2*retry, lastRetry)
		case at == last:
			wait, retry = idleInterval, firstRetry
		default:
			wait, retry = checkInterval, firstRetry
		}
		last = at
	}
}

// SnapshotNow takes a snapshot, if there is anything new. It must not overlap Run.
func (c *Compactor) SnapshotNow() {
	if at, _ := c.observe(); at.Bytes > c.Policy.snapshotAt {
		_ = c.snapshot(at) // it is logged, and the log still holds everything
	}
}

// Alarm says why the last snapshot failed, if it did.
func (c *Compactor) Alarm() (string, bool) {
	if alarm := c.alarm.Load(); alarm != nil {
		return *alarm, true
	}
	return "", false
}

func (c *Compactor) observe() (at Point, due bool) {
	progress := c.Replica.Progress()
	at = Point{Index: progress.Index, Bytes: progress.LogBytes}
	return at, c.Policy.Observe(at, uint64(progress.SnapshotSize))
}

func (c *Compactor) snapshot(at Point) error {
	started, compactTo := time.Now(), c.Policy.CompactTo(at, c.OthersApplied())
	if err := c.Group.Snapshot(compactTo); err != nil {
		c.alarm.Store(new("the last snapshot failed: " + err.Error()))
		c.Log.Error().Err(err).Msg("a snapshot failed; the log is kept, and grows until one succeeds")
		return err
	}
	c.Policy.Taken(at)
	c.alarm.Store(nil)
	c.Log.Debug().Uint64("index", at.Index).Uint64("compacted", compactTo).Dur("took", time.Since(started)).Msg("took a snapshot")
	return nil
}
