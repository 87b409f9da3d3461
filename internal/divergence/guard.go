package divergence

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/internal/signal"
)

const (
	calmInterval = 500 * time.Millisecond
	busyInterval = 20 * time.Millisecond
	// patience is how long a member in dispute waits for those that are behind.
	patience     = 5 * time.Second
	catchUpLimit = time.Second
)

// Config is what a [Guard] needs of its node.
type Config struct {
	// Path is that of the guard's own file.
	Path   string
	Member uint64
	// Skip is what the replica of the group with this name was told to leave out.
	Group   string
	Skip    []uint64
	Replica *replica.Replica
	Log     zerolog.Logger

	// Witnesses returns whether this member votes, the others' last words, and the number of voters.
	Witnesses func() (voter bool, others []Witness, voters int)
	// Hurry asks for fresher witnesses.
	Hurry func()
	// CatchUp waits until the replica has been handed all that is committed.
	CatchUp func(context.Context) error
	// Fetch returns the state of a sound leader.
	Fetch func(context.Context) (*rebuild.Scratch, error)
	// StoredRepairs is the replica's Repairs as of its last durable snapshot.
	StoredRepairs func() uint64
	// Fenced, if set, is told of each incident once it is on disk.
	Fenced func(Incident)
}

// Guard fences and heals one replica.
type Guard struct {
	config Config
	wake   signal.Signal
	// record is as it is on disk. It changes under mu, and is read without.
	record atomic.Pointer[record]

	mu             sync.Mutex
	began          uint64 // the position of the snapshot at this start
	mayRecheck     bool
	undecidedSince time.Time
	upheld         machine.Dispute
	hurriedAt      time.Time
	healedAt       time.Time
	healAfter      time.Time
	backoff        time.Duration
	repairs        uint64 // those that a snapshot must hold before the fence leaves the disk
}

// NewGuard fences the replica if it was fenced before. Call it before the first entry.
func NewGuard(config Config) (*Guard, error) {
	stored, err := loadRecord(config.Path)
	g := &Guard{config: config, wake: signal.New(), mayRecheck: stored.Fenced}
	if g.record.Store(&stored); stored.Fenced {
		config.Replica.Fence()
	}
	return g, err
}

// Incident returns the divergence that has not been cleared, or nil.
func (g *Guard) Incident() *Incident { return g.record.Load().Incident }

// MaySendSnapshot reports whether the stored snapshot is fit for another member.
// That of a fenced one is if it is from before the divergence, and may be all
// that lets a sound member catch up.
func (g *Guard) MaySendSnapshot() bool {
	incident := g.Incident()
	if !g.config.Replica.Fenced() {
		return g.config.Replica.Unsound() == nil
	}
	return incident != nil && g.config.Replica.Progress().Snapshot.Position < incident.Span.First
}

// Wake says that there may be news.
func (g *Guard) Wake() { g.wake.Notify() }

// Run watches until ctx ends, or returns why the node must stop.
func (g *Guard) Run(ctx context.Context) error {
	g.began = g.config.Replica.Progress().Snapshot.Position
	for {
		if err := g.step(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		interval := calmInterval
		if g.config.Replica.Unsettled() != nil {
			interval = busyInterval
		}
		select {
		case <-time.After(interval):
		case <-g.wake:
		case <-ctx.Done():
			return nil
		}
	}
}

func (g *Guard) step(ctx context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.config.Replica.Fenced() {
		if cause := g.config.Replica.TakeUnrepeatable(); cause != nil {
			return g.fence(cause.Span)
		}
		g.heal(ctx)
		return nil
	}
	verdict, dispute := g.judge()
	newBinary := g.record.Load().Binary != binaryHash()
	// A later leader's hash may yet bear the replica out, so it must have seen them all.
	if verdict == Diverged || verdict == Sound && newBinary {
		if !g.caughtUp(ctx) {
			return nil
		}
		verdict, dispute = g.judge()
	}
	switch verdict {
	case Diverged:
		if err := g.blameStart(dispute.Span); err != nil {
			return err
		}
		return g.fence(dispute.Span)
	case Upheld:
		g.uphold(dispute)
	case Undecided:
		if time.Since(g.hurriedAt) > busyInterval { // each answer wakes the guard
			g.hurriedAt = time.Now()
			g.config.Hurry()
		}
	case Sound:
		g.settle()
	}
	return nil
}

// blameStart says what about this start makes the log replay differently, if anything does.
// The state on disk is then sound, and another start will do.
func (g *Guard) blameStart(span machine.Span) error {
	if !g.config.Replica.Progress().OldDispute {
		return nil
	}
	if skips := g.newSkips(span.First-1, span.Last); len(skips) > 0 {
		return fmt.Errorf("%s leaves out a callback that the cluster has run, which changes history: check the position", rebuild.SkipFlag(g.config.Group, skips[0]))
	}
	if last := g.record.Load().Binary; last != "" && last != binaryHash() {
		return fmt.Errorf("this binary replays the log differently from the one that wrote it, %v: "+
			"start that one and stop it with SIGTERM, which takes a snapshot, and put changed rules behind a new service version", span)
	}
	return nil
}

func (g *Guard) newSkips(after, last uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(g.config.Skip), func(position uint64) bool {
		return position <= after || position > last || slices.Contains(g.record.Load().Skipped, position)
	})
}

func (g *Guard) judge() (Verdict, machine.Dispute) {
	progress := g.config.Replica.Progress()
	voter, others, voters := g.config.Witnesses()
	verdict, dispute := Judge(Witness{Voter: voter, Audit: progress.Audit}, others, voters)
	if verdict != Undecided {
		g.undecidedSince = time.Time{}
	} else if g.undecidedSince.IsZero() {
		g.undecidedSince = time.Now()
	}
	switch {
	case progress.Audit.Disputing && dispute == g.upheld:
		return Upheld, dispute
	case progress.OldDispute: // members that all lose the same state in a restart agree with each other
		return Diverged, dispute
	case verdict == Undecided && time.Since(g.undecidedSince) > patience:
		return Diverged, dispute
	default:
		return verdict, dispute
	}
}

// caughtUp reports whether the replica has applied all that it can.
func (g *Guard) caughtUp(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	before := g.config.Replica.Progress()
	return g.config.CatchUp(ctx) == nil || before.Audit.Disputing && g.config.Replica.Progress().Index == before.Index
}

func (g *Guard) uphold(dispute machine.Dispute) {
	if g.upheld != dispute {
		g.upheld = dispute
		g.config.Replica.Uphold(dispute)
		g.config.Hurry() // which tells the leader
		g.config.Log.Error().Msgf("the leader's outputs differed from the majority's %v, and clients may have seen them", dispute.Span)
	}
}

// settle notes that this binary follows the log, and that the state on disk is sound again.
func (g *Guard) settle() {
	stored := g.record.Load()
	next := *stored
	next.Binary, next.Fenced = binaryHash(), next.Fenced && g.config.StoredRepairs() < g.repairs
	next.Skipped = slices.Concat(next.Skipped, g.newSkips(g.began, g.config.Replica.Progress().Audit.Agreed))
	if next.Binary != stored.Binary || next.Fenced != stored.Fenced || len(next.Skipped) > len(stored.Skipped) {
		_ = g.save(next) // the next step tries again, and until then the old record is safe
	}
}

func (g *Guard) save(next record) error {
	if err := next.save(g.config.Path); err != nil {
		return fmt.Errorf("cannot write to the data directory: %w", err)
	}
	g.record.Store(&next)
	return nil
}
