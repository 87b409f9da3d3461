// Package servicetest runs a service on the production machine with a virtual
// clock: no sockets, disks, goroutines or sleeps.
package servicetest

import (
	"bytes"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/console"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

// Cluster is one replica of a service, and the leader that feeds it.
// It is not safe for concurrent use.
type Cluster struct {
	t          testing.TB
	newService func() service.ClusteredService
	log        zerolog.Logger

	service  service.ClusteredService
	machine  *machine.Machine
	entry    *wire.EntryBuilder
	term     uint64
	sequence uint64
	now      time.Time
	sessions int
}

// New founds a cluster at the start of the year 2030, UTC.
// The service's log goes to t, and a panic in a callback fails it.
func New(t testing.TB, newService func() service.ClusteredService) *Cluster {
	t.Helper()
	c := &Cluster{
		t:          t,
		newService: newService,
		log:        zerolog.New(console.New(zerolog.NewTestWriter(t), false)),
		service:    newService(),
		entry:      wire.NewEntryBuilder(),
		now:        time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC),
	}
	var err error
	if c.machine, err = machine.New(c.service, c.log); err != nil {
		t.Fatal(err)
	}
	c.NewLeader()
	return c
}

// Service returns the current instance, which [Cluster.Restore] replaces.
func (c *Cluster) Service() service.ClusteredService { return c.service }

// Now is the cluster's time.
func (c *Cluster) Now() time.Time { return c.now }

// NewLeader begins a new term.
func (c *Cluster) NewLeader() {
	c.t.Helper()
	_, version := c.machine.Versions()
	c.term, c.sequence = c.term+1, 0
	c.entry.Entry.Marker = &fb.MarkerT{
		Rules:          machine.Rules,
		ServiceVersion: version,
		Limits:         machine.Limits{}.WithDefaults().Wire(),
		ClusterId:      "servicetest",
	}
	c.commit()
}

// Advance moves the clock on by d. It stops at each timer's deadline on the way,
// as an idle leader does, and so at most once a millisecond.
func (c *Cluster) Advance(d time.Duration) {
	c.t.Helper()
	end := c.now.Add(max(d, 0))
	for {
		progress := c.machine.Progress()
		next := c.now.Add(time.Millisecond)
		if progress.NextTimer.After(next) {
			next = progress.NextTimer
		}
		if !progress.HasTimer || !next.Before(end) {
			break
		}
		c.now = next
		c.commit()
	}
	c.now = end
	c.commit()
}

// Restore takes a snapshot, and carries on with a fresh service that has loaded it.
func (c *Cluster) Restore() {
	c.t.Helper()
	var stored bytes.Buffer
	err := c.machine.Capture().Write(&stored)
	if err == nil {
		c.service = c.newService()
		c.machine, err = machine.Load(c.service, c.log, &stored)
	}
	if err != nil {
		c.t.Fatalf("cannot restore the service from its snapshot: %v", err)
	}
}

// Query calls OnQuery. Its error is a [*service.Error], as a client's would be.
func (c *Cluster) Query(q []byte) ([]byte, error) {
	c.t.Helper()
	return decodeResult(c.machine.Query(nil, machine.Caller{}, q))
}

// commit applies the entry under construction, and any that its timers need.
func (c *Cluster) commit() {
	c.t.Helper()
	for pending := true; pending; pending = c.machine.Progress().Draining {
		table := &c.entry.Entry
		table.Term, table.Counter, table.Sequence, table.Time = c.term, 1, c.sequence, c.now.UnixNano()
		c.sequence++
		if _, err := c.machine.Apply(c.entry.Finish()); err != nil {
			c.t.Fatal(err)
		}
		c.machine.TakeTouched(func(service.SessionID) {})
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
