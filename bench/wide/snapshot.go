package wide

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
)

// snapshots grows a state of that many MiB, then makes lone calls until their log
// has made every member take a snapshot. The pause is the slowest of those calls.
func snapshots(ctx context.Context, t *trial, mebibytes int) error {
	const fillerSize = 16 << 10
	for grown := range uint64(mebibytes) {
		if err := callEcho(ctx, t.Client, []byte(target.GrowMessage)); err != nil {
			return err
		}
		if err := t.AwaitReplicas(ctx, grown+1); err != nil {
			return err
		}
	}
	var trips []time.Duration
	var writeTime time.Duration
	payloads := load.NewPayloads(fillerSize)
	err := t.Measure(func() error {
		return load.WhileWaiting(ctx, func() error {
			sent := time.Now()
			defer func() { trips = append(trips, time.Since(sent)) }()
			return callEcho(ctx, t.Client, payloads.Next())
		}, func(ctx context.Context) (err error) {
			writeTime, err = t.awaitSnapshots(ctx)
			return err
		})
	})
	if err != nil {
		return err
	}
	t.recordTime("usual-call", load.Percentile(trips, 50))
	t.recordTime("pause", slices.Max(trips))
	t.recordTime("write", writeTime)
	return t.AwaitReplicas(ctx, uint64(mebibytes+len(trips)))
}

// awaitSnapshots returns the longest time that a member's service took to write.
// It waits as long again, to cover the sync that follows.
func (t *trial) awaitSnapshots(ctx context.Context) (longest time.Duration, err error) {
	for _, address := range t.Addresses {
		for took := time.Duration(0); took == 0; longest = max(longest, took) {
			if err := rig.Sleep(ctx, 50*time.Millisecond); err != nil {
				return 0, err
			}
			answer, err := t.Client.Query(ctx, []byte(target.WriteTimeQuery), client.StaleAt(address))
			if err != nil {
				return 0, err
			}
			took = time.Duration(binary.LittleEndian.Uint64(answer))
		}
	}
	return longest, rig.Sleep(ctx, longest)
}
