package groups

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
)

const (
	chunkSize = 256 << 10
	// movePause lies between two questions about a move, and so bounds the error of its time.
	movePause = 10 * time.Millisecond
)

// move fills a group, and moves its leader's replica to a fourth member under lone calls.
// The state comes through the log, so the new replica cannot have it without copying it.
func (t *trial) move(ctx context.Context) error {
	hoarder := target.HoarderService
	hoarder.Members = rig.Members + 1
	return t.withGroups(ctx, hoarder, 1, func(groups []*target.Target) error {
		group, chunks, payloads := groups[0], uint64(t.plan.MoveMiB<<20/chunkSize), load.NewPayloads(chunkSize)
		for range chunks {
			if err := echo(ctx, group, append([]byte(target.KeepPrefix), payloads.Next()...), client.WithAllReplicas()); err != nil {
				return err
			}
		}
		var trips []time.Duration
		var newcomer uint64
		payloads = load.NewPayloads(messageSize)
		if err := load.WhileWaiting(ctx, func() error {
			sent := time.Now()
			defer func() { trips = append(trips, time.Since(sent)) }()
			return echo(ctx, group, payloads.Next())
		}, func(ctx context.Context) (err error) {
			if newcomer, err = t.moveLeader(ctx); err != nil {
				return err
			}
			return rig.Sleep(ctx, t.plan.Duration) // a pause that follows the move counts too
		}); err != nil {
			return err
		}
		t.RecordMillis("move/pause", slices.Max(trips))
		t.RecordMillis("move/usual-call", load.Percentile(trips, 50))
		return requireChunks(ctx, group, t.Addresses[newcomer-1], chunks)
	})
}

// moveLeader times the move of the only group off its leader, and returns the member that it went to.
func (t *trial) moveLeader(ctx context.Context) (newcomer uint64, err error) {
	from, err := t.awaitPlaced(ctx, func(client.GroupInfo) bool { return true })
	if err != nil {
		return 0, err
	}
	var to []uint64
	for id := uint64(1); id <= uint64(len(t.Addresses)); id++ {
		if !slices.Contains(from.Voters, id) {
			newcomer = id
		}
		if id != from.Leader {
			to = append(to, id)
		}
	}
	began := time.Now()
	if err := t.Client.Admin().PlaceGroup(ctx, from.Name, client.Placement{Members: to}); err != nil {
		return 0, err
	}
	if _, err := t.awaitPlaced(ctx, func(g client.GroupInfo) bool { return slices.Equal(g.Voters, to) }); err != nil {
		return 0, fmt.Errorf("waiting for the move to %v: %w", to, err)
	}
	t.RecordMillis("move/time", time.Since(began))
	return newcomer, nil
}

// awaitPlaced waits until the only group is not moving, is led by one of its voters, and is as wanted.
func (t *trial) awaitPlaced(ctx context.Context, wanted func(client.GroupInfo) bool) (g client.GroupInfo, err error) {
	err = rig.PollEvery(ctx, movePause, func() (bool, error) {
		groups, err := t.Client.Admin().Groups(ctx)
		if err != nil || len(groups) == 0 {
			return false, err
		}
		g = groups[0]
		return !g.Moving && slices.Contains(g.Voters, g.Leader) && wanted(g), nil
	})
	return g, err
}

func requireChunks(ctx context.Context, group *target.Target, address string, chunks uint64) error {
	answer, err := group.Client.Query(ctx, []byte(target.KeptQuery), client.StaleAt(address))
	if err == nil && binary.LittleEndian.Uint64(answer) != chunks {
		return fmt.Errorf("the new replica has %d chunks of %d", binary.LittleEndian.Uint64(answer), chunks)
	}
	return err
}
