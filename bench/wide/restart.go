package wide

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/service"
)

const (
	// The first markMessage starts a stopwatch, and the next stops it.
	markMessage = "mark"
	// elapsedQuery asks for the nanoseconds between the marks on this replica.
	elapsedQuery = "elapsed"
)

var stopwatchService = target.Service{Role: "stopwatch", New: func() service.ClusteredService { return &stopwatch{} }}

// stopwatch echoes, and times its own way through the log.
type stopwatch struct {
	target.Echo

	// These are measurements, and no part of the replicated state.
	started time.Time
	elapsed time.Duration
}

func (s *stopwatch) OnSessionMessage(c service.Cluster, from service.Session, msg []byte) ([]byte, error) {
	if string(msg) == markMessage {
		if s.started.IsZero() {
			s.started = time.Now()
		}
		s.elapsed = time.Since(s.started)
	}
	return s.Echo.OnSessionMessage(c, from, msg)
}

func (s *stopwatch) OnQuery(v service.View, from service.Caller, q []byte) ([]byte, error) {
	if string(q) == elapsedQuery {
		return binary.LittleEndian.AppendUint64(nil, uint64(s.elapsed)), nil
	}
	return s.Echo.OnQuery(v, from, q)
}

// restart kills all members with that many messages in their logs, and times from
// their start until a new message is answered and every replica has applied it.
// An election takes most of that, so the slowest replica's replay is given apart.
func restart(ctx context.Context, t *trial, messages int) error {
	const size = 16 // so that the log stays short of the first snapshot, and is all replayed
	g, calls := load.NewGenerator(t), uint64(0)
	callAll := func(msg string) error {
		if err := callEcho(ctx, t.Client, []byte(msg)); err != nil {
			return err
		}
		calls++
		return t.AwaitReplicas(ctx, g.Sent()+calls)
	}
	if err := callAll(markMessage); err != nil {
		return err
	}
	if err := g.Burst(ctx, size, messages); err != nil {
		return err
	}
	// A commit index is stored with the next write. Without one, replay would
	// wait for the election before it reached the mark.
	for _, msg := range []string{markMessage, "next"} {
		if err := callAll(msg); err != nil {
			return err
		}
	}
	t.Kill(t.IDs()...)
	took, err := t.timed(func() error {
		if err := t.Start(t.IDs()...); err != nil {
			return err
		}
		return callAll("new")
	})
	if err != nil {
		return err
	}
	replay, err := t.slowestReplay(ctx)
	if err != nil {
		return err
	}
	t.recordTime("time", took)
	t.recordTime("replay", replay)
	return nil
}

func (t *trial) slowestReplay(ctx context.Context) (slowest time.Duration, err error) {
	for _, address := range t.Addresses {
		answer, err := t.Client.Query(ctx, []byte(elapsedQuery), client.StaleAt(address))
		if err != nil {
			return 0, err
		}
		slowest = max(slowest, time.Duration(binary.LittleEndian.Uint64(answer)))
	}
	return slowest, t.RequireWholeLog(ctx)
}
