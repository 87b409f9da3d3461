package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// target is a fresh cluster of three, and a client of it.
type target struct {
	*testcluster.Cluster

	client *client.Client
}

func withTarget(ctx context.Context, run func(target) error) error {
	dir, err := os.MkdirTemp("", "lockstep-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	t := target{Cluster: testcluster.New("echo", dir, 3)}
	defer t.Close()
	if err := t.Start(t.IDs()...); err != nil {
		return err
	}
	if t.client, err = client.Dial(ctx, t.Addresses); err != nil {
		return err
	}
	defer func() { _ = t.client.Close() }()
	return run(t)
}

// awaitReplicas waits until every replica has applied exactly count messages.
func (t target) awaitReplicas(ctx context.Context, count uint64) error {
	for _, address := range t.Addresses {
		for applied := uint64(0); applied != count; time.Sleep(time.Millisecond) {
			answer, err := t.client.Query(ctx, nil, client.StaleAt(address))
			if err != nil {
				return err
			}
			if applied = binary.LittleEndian.Uint64(answer); applied > count {
				return fmt.Errorf("%s applied %d of %d messages", address, applied, count)
			}
		}
	}
	return nil
}

func median[T ~int64 | ~float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
