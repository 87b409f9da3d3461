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
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/service"
)

const (
	// clientSilence ends a connection, not its session.
	clientSilence = 5 * time.Second
	// epochPause follows an epoch that ended in doubt.
	epochPause = 20 * time.Millisecond
)

// ErrNotLeading means that no epoch is open, or that it ended.
var ErrNotLeading = errors.New("the member no longer leads")

// Config is what ingress needs of its node.
type Config struct {
	Group   *raft.Group
	Replica *replica.Replica
	// Clock returns the time, and whether it may be stamped on an entry.
	Clock func() (now time.Time, trusted bool)
	// AwaitReplicas returns once the replicas that a client waits for have all that has been
	// applied here. Its error is for the client, unless ctx has ended.
	AwaitReplicas func(ctx context.Context, wait *fb.QueriesT) error
	// Committed is told how long each entry took, from proposed to applied.
	Committed func(time.Duration)
	// Opening returns a command that must precede all others of an epoch, or nil.
	// It is called once the replica has applied all earlier epochs.
	Opening func() *fb.CommandT
	Log     zerolog.Logger

	// These go into each epoch's marker.
	ClusterID      string
	ServiceVersion uint32
	Restored       bool
	Limits         machine.Limits
}

// Ingress serves one group's client connections.
type Ingress struct {
	config  Config
	counter uint64                // of the last epoch; only Lead uses it
	current atomic.Pointer[epoch] // nil unless an epoch is open
	notice  atomic.Pointer[fb.NoticeT]
}

// New returns an ingress that serves only stale queries until it leads.
func New(config Config) *Ingress {
	in := &Ingress{config: config}
	in.notice.Store(&fb.NoticeT{})
	return in
}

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
	e := newEpoch(ctx, &in.config, &in.notice, id)
	marker := &fb.MarkerT{
		Rules:          machine.Rules,
		ServiceVersion: in.config.ServiceVersion,
		Limits:         in.config.Limits.Wire(),
		ClusterId:      in.config.ClusterID,
		Restored:       in.config.Restored,
		Seed:           rand.Uint64(),
	}
	// Once the marker is applied, so is everything that earlier epochs committed.
	if err := e.sequencer.open(ctx, marker); err != nil {
		return err
	}
	if err := in.config.Replica.Unsound(); err != nil {
		return err
	}
	if command := in.config.Opening(); command != nil {
		e.sequencer.queue.addControl(func(c *control) { c.commands = append(c.commands, command) })
	}
	defer e.sequencer.awaitLanding()
	defer end()
	in.current.Store(e)
	defer in.current.Store(nil)
	go e.expireSilentSessions()
	return e.sequencer.run(ctx)
}

// Commit puts an operator's command in the log, and waits until it has been applied
// here. With nil it only waits for an entry that follows all earlier ones.
// After an error the command may still take effect.
func (in *Ingress) Commit(command *fb.CommandT) error {
	return in.Decide(func() (*fb.CommandT, error) { return command, nil })
}

// Decide is Commit for a command that depends on the replica's state. The command
// takes effect in the epoch in which decide ran or not at all, so no other
// leader's command comes between.
func (in *Ingress) Decide(decide func() (*fb.CommandT, error)) error {
	e := in.current.Load()
	if e == nil {
		return ErrNotLeading
	}
	command, err := decide()
	if err != nil {
		return err
	}
	return e.commit(func(c *control) {
		if command != nil {
			c.commands = append(c.commands, command)
		}
	})
}

// Announce tells clients of the members, and holds their messages back while it gives a reason to.
func (in *Ingress) Announce(notice fb.NoticeT) {
	if old := in.notice.Swap(&notice); old.Refusing == notice.Refusing && old.Voters == notice.Voters && old.Live == notice.Live && slices.Equal(old.Members, notice.Members) {
		return
	}
	if e := in.current.Load(); e != nil {
		e.sequencer.queue.wake.Notify()
		e.announce()
	}
}

// Connections returns the address of each session's client that is connected.
func (in *Ingress) Connections() map[service.SessionID]string {
	addresses := map[service.SessionID]string{}
	if e := in.current.Load(); e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		for id, c := range e.attached {
			addresses[id] = c.RemoteAddress()
		}
	}
	return addresses
}

func connLimits(maxBody int) conn.Limits {
	return conn.Limits{MaxBody: maxBody + wire.MaxEnvelopeSize, Silence: clientSilence, Ping: conn.ClientPing}
}
