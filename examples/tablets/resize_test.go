package main

import (
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/coordinator"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

func TestTabletsSplitAndMergeUnderHeavyWrites(t *testing.T) {
	r, _ := startNodes(t)
	const splitSize = 400 << 10 // so that a merge takes more than one chunk
	r.create(counters("t", schema.Options{SplitSize: new(int64(splitSize))}))
	l := r.startLoad("t", loadShape{workers: 32, keysEach: 100, padding: 600})
	r.eventually("no tablet of four or more is too large", func() bool {
		tablets, err := r.db.Tablets(r.ctx, "t")
		r.check(err)
		return t.Failed() || len(tablets) >= 4 && !slices.ContainsFunc(tablets, func(s store.TabletStats) bool { return s.Bytes > splitSize })
	})

	r.check(r.db.AlterTable(r.ctx, schema.Alteration{Table: "t", SplitSize: new(int64(64 << 20))}))
	r.eventually("the tablets merge into one", func() bool { return len(r.table("t").AllTablets()) == 1 })
	r.awaitSweep()
	l.awaitSteps(100)
	l.verify()
}

func TestTabletsMoveWhenMembersAreAddedAndRemoved(t *testing.T) {
	nodes := newNodes(t)
	nodes.Start(2, 3)
	first, err := nodes.TryStart(1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = first.Close() }) // which says that it has been removed
	r := connect(t, nodes.Addresses)
	r.create(counters("t", byHand))
	l := r.startLoad("t", loadShape{workers: 4, keysEach: 100, pause: 2 * time.Millisecond})
	for _, key := range []string{"0025", "0050", "0075"} {
		r.check(r.db.Split(r.ctx, "t", key))
	}
	held := func(groups []client.GroupInfo, member uint64) (count int) {
		for _, group := range groups {
			if slices.Contains(group.Voters, member) {
				count++
			}
		}
		return count
	}

	nodes.Start(nodes.Add(false))
	r.awaitGroups("member 4 has its share", func(groups []client.GroupInfo) bool { return held(groups, 4) == 3 })
	for entry, err := range r.db.Scan(r.ctx, "t", "", "", store.Stale()) { // no member has every tablet now
		if r.check(err); entry.Row["n"].Kind() != schema.KindInt {
			t.Fatalf("a stale scan gave %+v", entry)
		}
	}
	r.check(r.session().Admin().RemoveMember(r.ctx, 1))
	r.check(r.db.Split(r.ctx, "t", "0090"))
	r.awaitGroups("member 1 has none", func(groups []client.GroupInfo) bool { return held(groups, 1) == 0 && held(groups, 4) == 5 })
	l.awaitSteps(100)
	l.verify()
}

func TestASplitTakesUpAGroupThatAnOperatorHasPlaced(t *testing.T) {
	observer, held, resume := holdAt(coordinator.Begun)
	r, _ := startNodes(t, observer)
	r.create(counters("t", byHand))
	split := make(chan error)
	go func() { split <- r.db.Split(r.ctx, "t", "m") }()
	r.eventually("the split is held", func() bool { return len(held) > 0 })
	// This is what a coordinator finds if its forerunner made the group, and an operator then moved it.
	target := r.table("t").Moves[0].Target
	r.check(r.session().Admin().CreateGroup(r.ctx, target.Group(), schema.GroupKind, client.Placement{Members: []uint64{2}}))
	close(resume)
	r.check(<-split)
	if tablets := r.table("t").Tablets; len(tablets) != 2 || tablets[1].ID != target {
		t.Fatalf("the tablets are %+v", tablets)
	}
}
