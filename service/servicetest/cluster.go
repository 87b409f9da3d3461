package servicetest

import (
	"bytes"
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

// Cluster is some replicas of a service, and the leader that feeds them.
// Use it only from the test's own goroutine.
type Cluster struct {
	t        testing.TB
	replicas *replicaSet
	failed   bool

	entry    *wire.EntryBuilder
	term     uint64
	sequence uint64
	now      time.Time
	sessions int
}

// New founds a cluster at the start of the year 2030, UTC. The service's log goes
// to t. newService is called many times, and must return a separate instance each time.
func New(t testing.TB, newService func() service.ClusteredService, opts ...Option) *Cluster {
	t.Helper()
	var o options
	for _, apply := range opts {
		apply(&o)
	}
	c := &Cluster{t: t, entry: wire.NewEntryBuilder(), now: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)}
	var err error
	c.replicas, err = newReplicaSet(t, newService, o)
	c.must(err)
	t.Cleanup(func() {
		t.Helper()
		if !c.failed {
			c.Check()
		}
	})
	c.NewLeader()
	return c
}

// Service returns the instance that gives the test its answers. Only read it,
// and do not keep it: undoing a panic replaces it.
func (c *Cluster) Service() service.ClusteredService { return c.replicas.live.service }

// Now is the cluster's time.
func (c *Cluster) Now() time.Time { return c.now }

// NewLeader begins a new term.
func (c *Cluster) NewLeader() {
	c.t.Helper()
	c.term, c.sequence = c.term+1, 0
	c.entry.Entry.Marker = &fb.MarkerT{
		Rules:          machine.Rules,
		ServiceVersion: cmp.Or(c.replicas.version, c.replicas.commonVersion()),
		Limits:         machine.Limits{}.WithDefaults().Wire(),
		ClusterId:      "servicetest",
	}
	c.commit()
}

// Upgrade raises the service's active version, which calls OnUpgrade.
func (c *Cluster) Upgrade(to uint32) {
	c.t.Helper()
	if from := c.progress().Version; to <= from {
		c.t.Fatalf("cannot upgrade to version %d, as the cluster is at %d: start lower with servicetest.AtVersion", to, from)
	}
	c.Restore() // the last chance to exchange snapshots with an old binary
	c.replicas.others = slices.DeleteFunc(c.replicas.others, func(r *replica) bool { return r.highestVersion() < to })
	c.entry.Entry.Commands = []*fb.CommandT{{UpgradeTo: to}}
	c.commit()
}

// Advance moves the clock on by d. It stops at each timer's deadline on the way,
// as an idle leader does, and so at most once a millisecond.
func (c *Cluster) Advance(d time.Duration) {
	c.t.Helper()
	end := c.now.Add(max(d, 0))
	if end.After(endOfTime) {
		c.t.Fatalf("cannot advance by %v, as cluster time ends in the year %d", d, endOfTime.Year())
	}
	for stops := 1; ; stops++ {
		progress := c.progress()
		next := c.now.Add(time.Millisecond)
		if progress.NextTimer.After(next) {
			next = progress.NextTimer
		}
		if !progress.HasTimer || !next.Before(end) {
			break
		}
		c.now = next
		err := c.propose()
		if err == nil && stops&(stops-1) == 0 { // at powers of two, as one Advance is one step
			err = c.replicas.inspectIfAffordable()
		}
		if err != nil {
			c.must(err)
		}
	}
	c.now = end
	c.commit()
}

// endOfTime is the last that an entry can carry.
var endOfTime = time.Unix(0, 1<<63-1).UTC()

// Query calls OnQuery. Its error is a [*service.Error], as a client's would be.
func (c *Cluster) Query(q []byte) ([]byte, error) {
	c.t.Helper()
	return c.query(machine.Caller{}, q)
}

func (c *Cluster) query(from machine.Caller, q []byte) ([]byte, error) {
	c.t.Helper()
	s := &step{from: &from, input: bytes.Clone(q)}
	c.must(c.replicas.take(s))
	c.must(c.replicas.inspectIfAffordable())
	return decodeResult(s.answer)
}

// Restore has a replica carry on from its snapshot, and compares all replicas'
// memory. That happens by itself at every step, until the test has grown long or
// its state large.
func (c *Cluster) Restore() {
	c.t.Helper()
	c.must(c.replicas.inspect())
}

// Check makes now the checks that are made when the test ends.
func (c *Cluster) Check() {
	c.t.Helper()
	c.Restore()
	c.must(c.replicas.rerun())
}

func (c *Cluster) progress() machine.Progress { return c.replicas.live.machine.Progress() }

// commit makes one step of the entry under construction.
func (c *Cluster) commit() {
	err := c.propose()
	if err == nil {
		err = c.replicas.inspectIfAffordable()
	}
	if err != nil {
		c.t.Helper()
		c.must(err)
	}
}

// propose applies the entry under construction, and any that its timers need.
func (c *Cluster) propose() error {
	for pending := true; pending; pending = c.progress().Draining {
		table := &c.entry.Entry
		table.Term, table.Counter, table.Sequence, table.Time = c.term, 1, c.sequence, c.now.UnixNano()
		c.sequence++
		if err := c.replicas.take(&step{input: bytes.Clone(c.entry.Finish())}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) must(err error) {
	if err != nil {
		c.t.Helper()
		c.failed = true
		c.t.Fatal(err)
	}
}

func decodeResult(record []byte) ([]byte, error) {
	kind, payload, _, err := wire.CutRecord(record)
	switch {
	case err != nil:
		return nil, err
	case kind != wire.Reply:
		return nil, wire.DecodeError(kind, payload)
	default:
		return bytes.Clone(payload), nil
	}
}
