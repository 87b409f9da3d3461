package groups

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testcluster"
)

const kiBPerSecond report.Unit = "KiB/s"

// idle watches a cluster at rest with no groups, and again with many that have each had a call.
// Only the default group has a session meanwhile.
func (t *trial) idle(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		fmt.Fprintln(t.Progress, "skipping idle, which needs Linux")
		return nil
	}
	return t.with(ctx, target.EchoService, func() error {
		if err := rig.Sleep(ctx, t.rest()); err != nil {
			return err
		}
		if err := t.watchAtRest(ctx); err != nil {
			return err
		}
		if err := t.create(ctx, t.plan.Groups); err != nil {
			return err
		}
		if err := t.inEach(ctx, func(ctx context.Context, _ int, group *target.Target) error {
			return errors.Join(echo(ctx, group, nil, client.WithAllReplicas()), group.Client.Close())
		}); err != nil {
			return err
		}
		if err := t.awaitCollections(ctx); err != nil {
			return err
		}
		return t.watchAtRest(ctx)
	})
}

// awaitCollections lets the members settle, and waits until each has collected its garbage.
// Its resident memory grows until then, so an earlier reading would be too low.
func (t *trial) awaitCollections(ctx context.Context) error {
	const collections, mostPeriods = "go_gc_duration_seconds_count", 25
	if err := rig.Sleep(ctx, t.rest()); err != nil {
		return err
	}
	before, err := t.Metric(ctx, collections)
	if err != nil {
		return err
	}
	tooLong := load.After(mostPeriods * t.plan.Duration)
	return rig.PollEvery(ctx, t.plan.Duration/2, func() (bool, error) {
		if tooLong() {
			fmt.Fprintln(t.Progress, "a member has not collected its garbage yet, so its memory may grow further")
			return true, nil
		}
		now, err := t.Metric(ctx, collections)
		for i := range now {
			if now[i] == before[i] {
				return false, nil
			}
		}
		return true, err
	})
}

// watchAtRest records the cost of one member, as the mean of them all.
func (t *trial) watchAtRest(ctx context.Context) error {
	before, err := t.readUsage()
	if err != nil {
		return err
	}
	cpu, err := t.CPUPercent(ctx, t.rest())
	if err != nil {
		return err
	}
	after, err := t.readUsage()
	if err != nil {
		return err
	}
	var disk int64
	for _, id := range t.IDs() {
		disk += testcluster.DiskUsage(t.Dir(id))
	}
	seconds := after.at.Sub(before.at).Seconds()
	stored, written := after.stored-before.stored, after.written-before.written
	name := fmt.Sprintf("idle-%d/", len(t.names))
	t.Record(name+"cpu", cpu/rig.Members, report.PercentOfCore)
	t.Record(name+"memory", after.residentKiB/1024/rig.Members, report.MiB)
	t.Record(name+"disk", float64(disk)/(1<<20)/rig.Members, report.MiB)
	t.Record(name+"disk-writes", stored/1024/seconds/rig.Members, kiBPerSecond)
	t.Record(name+"sent", max(0, written-stored)/1024/seconds/rig.Members, kiBPerSecond)
	return nil
}

// usage is the sum over the members, as the kernel counts it.
type usage struct {
	at          time.Time
	residentKiB float64
	// written is the bytes given to write calls, on files and sockets alike, and stored those that went to a disk.
	written, stored float64
}

func (t *trial) readUsage() (usage, error) {
	u := usage{at: time.Now()}
	for _, id := range t.IDs() {
		resident, residentErr := t.Proc(id, "status", "VmRSS")
		written, writtenErr := t.Proc(id, "io", "wchar")
		stored, storedErr := t.Proc(id, "io", "write_bytes")
		if err := errors.Join(residentErr, writtenErr, storedErr); err != nil {
			return u, err
		}
		u.residentKiB, u.written, u.stored = u.residentKiB+resident, u.written+written, u.stored+stored
	}
	return u, nil
}
