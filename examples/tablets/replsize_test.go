package main

import (
	"errors"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

func TestAWriteDuringWhichAReplicaFailsIsCommittedOnceAndHasItsResult(t *testing.T) {
	r, nodes := startNodes(t)
	r.create(counters("t", schema.Options{ReplSize: new(schema.AllReplicas)}))
	count := func(n int64) schema.Row { return schema.Row{"n": schema.Int(n)} }
	r.eventually("all replicas are up", func() bool { return r.db.Put(r.ctx, "t", "k", count(0)) == nil })
	victim := 0
	r.awaitGroups("the tablet has a leader", func(groups []client.GroupInfo) bool {
		victim = int(groups[0].Leader)%3 + 1
		return groups[0].Leader != 0
	})

	// A leader takes a while to miss a follower, so a write is still sent. On a slow machine it may not be.
	applied := int64(0)
	for committed := false; !committed; {
		nodes.Stop(victim)
		swapped, err := r.db.CompareAndSet(r.ctx, "t", "k", count(applied), count(applied+1))
		switch committed = errors.Is(err, client.ErrCommitted); {
		case committed && swapped && !errors.Is(err, client.ErrNotSent):
			applied++
		case committed || swapped || !errors.Is(err, client.ErrTooFewReplicas) || !errors.Is(err, client.ErrNotSent):
			t.Fatalf("with a replica down, a swap gave %v, %v", swapped, err)
		}
		nodes.Start(victim)
		r.eventually("all replicas are up again", func() bool { return r.db.Put(r.ctx, "t", "other", schema.Row{}) == nil })
	}
	if row, err := r.db.Get(r.ctx, "t", "k"); err != nil || row["n"] != schema.Int(applied) {
		t.Fatalf("after %d swaps the row is %v, %v", applied, row, err)
	}
}
