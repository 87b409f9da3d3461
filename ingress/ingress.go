// Package ingress admits client messages and sequences them into log entries.
//
// Each connection has a lane, which holds what its client has sent. The
// sequencer packs all waiting lanes into one entry with one timestamp.
// A node uses this package; services and clients do not.
package ingress

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/replica"
)

const (
	// clientSilence ends a connection, not its session.
	clientSilence = 5 * time.Second
	// epochPause follows an epoch that ended in doubt.
	epochPause = 20 * time.Millisecond
)

var errNotLeading = errors.New("the member no longer leads")

// Config is what ingress needs of its node.
type Config struct {
	Group   *raft.Group
	Replica *replica.Replica
	// Clock returns the time, and whether it may be stamped on an entry.
	Clock func() (now time.Time, trusted bool)
	Log   zerolog.Logger

	// These go into each epoch's marker.
	ClusterID      string
	ServiceVersion uint32
	Limits         machine.Limits
}

// Ingress serves one group's client connections.
type Ingress struct {
	config  Config
	counter uint64                // of the last epoch; only Lead uses it
	current atomic.Pointer[epoch] // nil unless an epoch is open
}

// New returns an ingress that serves only stale queries until it leads.
func New(config Config) *Ingress { return &Ingress{config: config} }

// Leading reports whether sessions are being admitted.
func (in *Ingress) Leading() bool { return in.current.Load() != nil }

// Lead sequences entries in the given term until ctx ends. When an entry's fate
// is in doubt it closes all connections and opens a new epoch; clients then
// resend what the log lacks. Calls must not overlap.
func (in *Ingress) Lead(ctx context.Context, term uint64) {
	for {
		in.counter++
		err := in.runEpoch(ctx, machine.Epoch{Term: term, Counter: in.counter})
		select {
		case <-ctx.Done():
			return
		case <-time.After(epochPause):
			in.config.Log.Debug().Err(err).Uint64("term", term).Msg("opening a new epoch")
		}
	}
}

func (in *Ingress) runEpoch(ctx context.Context, id machine.Epoch) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	e := newEpoch(ctx, &in.config, id)
	marker := &fb.MarkerT{
		Rules:          machine.Rules,
		ServiceVersion: in.config.ServiceVersion,
		Limits:         in.config.Limits.Wire(),
		ClusterId:      in.config.ClusterID,
		Seed:           rand.Uint64(),
	}
	// Once the marker is applied, so is everything that earlier epochs committed.
	if err := e.sequencer.open(ctx, marker); err != nil {
		return err
	}
	in.current.Store(e)
	defer in.current.Store(nil)
	go e.expireSilentSessions()
	return e.sequencer.run(ctx)
}

func connLimits(maxBody int) conn.Limits {
	return conn.Limits{MaxBody: maxBody + wire.MaxEnvelopeSize, Silence: clientSilence, Ping: conn.ClientPing}
}
