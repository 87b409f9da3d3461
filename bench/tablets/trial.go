package tablets

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
)

const (
	// loaders fill the store and check it, unmeasured.
	loaders = 256

	putsPerSecond report.Unit = "puts/s"
	getsPerSecond report.Unit = "gets/s"
)

// keyValues is a client of a store. A put is durable when it returns, and a get is linearizable.
type keyValues interface {
	put(ctx context.Context, caller int, key string, value []byte) error
	// get returns nil for a key that has no value.
	get(ctx context.Context, caller int, key string) ([]byte, error)
}

// trial is one run of one system. Every system is driven by this same code.
type trial struct {
	report.Recorder

	plan  Plan
	store keyValues
	// keys are in order, and values has what was last put under each.
	keys   []string
	values [][]byte
}

func newTrial(plan Plan, system string) *trial {
	t := &trial{System: system, Progress: plan.Progress, plan: plan, values: make([][]byte, plan.Keys)}
	for i := range plan.Keys {
		t.keys = append(t.keys, fmt.Sprintf("%0*d", plan.KeySize, i))
	}
	return t
}

// fill gives every key a value.
func (t *trial) fill(ctx context.Context) error { return t.forEachKey(ctx, t.put) }

// measure times puts and then gets for each number of callers, and at last checks every key.
func (t *trial) measure(ctx context.Context) error {
	for _, callers := range t.plan.Callers {
		if err := t.time(ctx, "put", putsPerSecond, callers, func(ctx context.Context, caller int) error {
			own := (len(t.keys) - caller + callers - 1) / callers // no key has two writers, so its last value is known
			return t.put(ctx, caller, caller+rand.IntN(own)*callers)
		}); err != nil {
			return err
		}
		if err := t.time(ctx, "get", getsPerSecond, callers, func(ctx context.Context, caller int) error {
			return t.check(ctx, caller, rand.IntN(len(t.keys)))
		}); err != nil {
			return err
		}
	}
	return t.forEachKey(ctx, t.check)
}

func (t *trial) time(ctx context.Context, verb string, unit report.Unit, callers int, operation func(context.Context, int) error) error {
	name := fmt.Sprintf("%s-%d", verb, callers)
	calls, err := load.TimeCalls(ctx, callers, load.Period{WarmUp: t.plan.Duration / 4, Measured: t.plan.Duration}, operation)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	t.Record(name, calls.PerSecond, unit)
	t.RecordMicros(name+"/p50", calls.P50)
	t.RecordMicros(name+"/p99", calls.P99)
	return nil
}

func (t *trial) forEachKey(ctx context.Context, do func(ctx context.Context, caller, key int) error) error {
	return load.InParallel(ctx, loaders, func(ctx context.Context, caller int) (err error) {
		for key := caller; key < len(t.keys) && err == nil; key += loaders {
			err = do(ctx, caller, key)
		}
		return err
	})
}

func (t *trial) put(ctx context.Context, caller, key int) error {
	payloads := load.NewPayloads(t.plan.ValueSize)
	t.values[key] = payloads.Next()
	return t.store.put(ctx, caller, t.keys[key], t.values[key])
}

func (t *trial) check(ctx context.Context, caller, key int) error {
	value, err := t.store.get(ctx, caller, t.keys[key])
	if err == nil && !bytes.Equal(value, t.values[key]) {
		return fmt.Errorf("key %s does not have the value that was last put", t.keys[key])
	}
	return err
}
