package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/tablets/coordinator"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
	"github.com/lockstep/lockstep/service"
)

// race runs n changes at once, each in its own session, and counts their codes. That of success is empty.
func (r *rig) race(n int, change func(i int, db *store.DB) error) map[string]int {
	var (
		mu      sync.Mutex
		running sync.WaitGroup
		codes   = map[string]int{}
		start   = make(chan struct{})
	)
	for i := range n {
		db := r.dial()
		running.Go(func() {
			<-start
			err := change(i, db)
			if err != nil && service.CodeOf(err) == "" {
				r.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			codes[service.CodeOf(err)]++
		})
	}
	close(start)
	running.Wait()
	return codes
}

func (r *rig) expectCodes(got, want map[string]int) {
	r.Helper()
	if !maps.Equal(got, want) {
		r.Fatalf("the outcomes were %v, want %v", got, want)
	}
}

func addColumn(name, typeName string) schema.Alteration {
	return schema.Alteration{Table: "t", Add: []schema.Column{{Name: name, Type: typeName}}}
}

func TestTheSameTableCreatedTwiceAtOnceIsOneTable(t *testing.T) {
	r, _ := startNodes(t)
	codes := r.race(6, func(i int, db *store.DB) error {
		created, err := db.CreateTable(r.ctx, counters("same", schema.Options{}))
		if err = errors.Join(err, db.Put(r.ctx, "same", fmt.Sprint(i), schema.Row{})); err == nil && created {
			return service.Errorf("CREATED", "")
		}
		return err
	})
	r.expectCodes(codes, map[string]int{"CREATED": 1, "": 5})
	tablets, err := r.db.Tablets(r.ctx, "same")
	if r.check(err); len(tablets) != 1 || tablets[0].Rows != 6 {
		t.Fatalf("the tablets are %+v", tablets)
	}

	r.expectCodes(r.race(6, func(i int, db *store.DB) error {
		_, err := db.CreateTable(r.ctx, schema.Definition{Name: "rival", Columns: []schema.Column{{Name: fmt.Sprint("c", i), Type: "int"}}})
		return err
	}), map[string]int{"": 1, schema.CodeExists: 5})
	r.awaitGroups("there is a group for each table", func(groups []client.GroupInfo) bool { return len(groups) == 2 })
}

func TestConcurrentSchemaChangesConflictOnlyIfTheyMust(t *testing.T) {
	r, _ := startNodes(t)
	r.create(counters("t", byHand))
	r.expectCodes(r.race(8, func(i int, db *store.DB) error {
		if i == 0 {
			return db.Split(r.ctx, "t", "4")
		}
		name := fmt.Sprint("c", i)
		if err := db.AlterTable(r.ctx, addColumn(name, "bool")); err != nil {
			return err
		}
		return db.Put(r.ctx, "t", fmt.Sprint(i), schema.Row{name: schema.Bool(true)})
	}), map[string]int{"": 8})
	r.expectCodes(r.race(4, func(_ int, db *store.DB) error { return db.AlterTable(r.ctx, addColumn("one", "int")) }),
		map[string]int{"": 1, schema.CodeExists: 3})
	if table := r.table("t"); len(table.Columns) != 2+7+1 || table.Version != 1+7+1 {
		t.Fatalf("the table is %+v", table)
	}

	for round := range 4 {
		name := fmt.Sprint("type", round)
		_, err := r.db.CreateType(r.ctx, name, "a")
		r.check(err)
		codes := r.race(2, func(i int, db *store.DB) error {
			if i == round%2 {
				return db.DropType(r.ctx, name)
			}
			return db.AlterTable(r.ctx, addColumn(name, name))
		})
		if codes[""] != 1 || codes[schema.CodeInUse]+codes[schema.CodeNotFound] != 1 {
			t.Fatalf("using a type while it is dropped gave %v", codes)
		}
	}
}

func TestClientsWithAStaleSchemaCatchUp(t *testing.T) {
	r, _ := startNodes(t)
	_, err := r.db.CreateType(r.ctx, "size", "small")
	r.check(err)
	r.create(counters("t", byHand))
	behind := r.dial()
	expect := func(want schema.Row) {
		t.Helper()
		got, err := behind.Get(r.ctx, "t", "k")
		if r.check(err); !maps.Equal(got, want) || (got == nil) != (want == nil) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	r.check(behind.Put(r.ctx, "t", "k", schema.Row{"n": schema.Int(1), "pad": schema.Text("old")}))

	r.check(r.db.AlterTable(r.ctx, schema.Alteration{Table: "t", Drop: []string{"pad"}}))
	r.rejected(behind.Put(r.ctx, "t", "k", schema.Row{"pad": schema.Text("late")}), schema.CodeNotFound)
	r.check(r.db.AlterTable(r.ctx, addColumn("pad", "text")))
	expect(schema.Row{"n": schema.Int(1)})

	r.check(r.db.AlterTable(r.ctx, addColumn("size", "size")))
	r.check(behind.Put(r.ctx, "t", "k", schema.Row{"size": schema.Text("small")}))
	_, err = r.db.ExtendType(r.ctx, "size", "large")
	r.check(err)
	r.check(behind.Put(r.ctx, "t", "k", schema.Row{" Size": schema.Text("LARGE")}))
	expect(schema.Row{"size": schema.Text("large")})

	r.check(r.db.DropTable(r.ctx, "t"))
	r.create(counters("t", byHand))
	r.rejected(behind.Put(r.ctx, "t", "k", nil), schema.CodeInvalid)
	expect(nil)
	r.check(r.db.DropTable(r.ctx, "t"))
	_, err = behind.Get(r.ctx, "t", "k")
	r.rejected(err, schema.CodeNotFound)
	r.rejected(behind.Put(r.ctx, "t", "k", schema.Row{}), schema.CodeNotFound)
	r.awaitGroups("no group is left", func(groups []client.GroupInfo) bool { return len(groups) == 0 })
}

// holdAt returns an observer that stops each move at a milestone, says so on held, and lets it go when resume is closed.
func holdAt(milestone coordinator.Milestone) (observer coordinator.Observer, held, resume chan struct{}) {
	held, resume = make(chan struct{}, 16), make(chan struct{})
	return func(ctx context.Context, _ string, _ schema.Move, reached coordinator.Milestone) {
		if reached == milestone {
			held <- struct{}{}
			select {
			case <-resume:
			case <-ctx.Done():
			}
		}
	}, held, resume
}

func TestAnAlterReachesATabletThatIsBeingMade(t *testing.T) {
	for _, milestone := range []coordinator.Milestone{coordinator.Begun, coordinator.Drained} {
		t.Run(string(milestone), func(t *testing.T) {
			observer, held, resume := holdAt(milestone)
			r, _ := startNodes(t, observer)
			r.create(counters("t", byHand))
			split := make(chan error)
			go func() { split <- r.db.Split(r.ctx, "t", "m") }()
			r.eventually("the split is held", func() bool { return len(held) > 0 })
			r.check(r.db.AlterTable(r.ctx, addColumn("new", "int")))
			close(resume)
			r.check(<-split)

			for _, tablet := range r.table("t").Tablets {
				group, err := r.session().Group(r.ctx, tablet.ID.Group())
				r.check(err)
				old := protocol.Write{Sequence: uint64(time.Now().UnixMicro()), Version: 1, Key: string(tablet.Start) + "k"}
				_, err = group.Call(r.ctx, old.Append(nil))
				r.rejected(err, protocol.CodeStaleSchema)
			}
		})
	}
}

func TestReplSizeIsAlteredLive(t *testing.T) {
	r, nodes := startNodes(t)
	r.create(counters("t", schema.Options{ReplSize: new(schema.AllReplicas)}))
	writer := r.dial()
	r.check(writer.Put(r.ctx, "t", "k", schema.Row{"n": schema.Int(7)}))
	nodes.Stop(3)

	for _, c := range []struct {
		size    int
		refused bool
	}{{schema.AllReplicas, true}, {2, false}, {3, true}, {schema.LiveReplicas, false}, {schema.AllReplicas, true}, {1, false}} {
		r.check(r.db.AlterTable(r.ctx, schema.Alteration{Table: "t", ReplSize: &c.size}))
		if listed := r.table("t").ReplSize; listed != c.size {
			t.Fatalf("ReplSize is listed as %d, want %d", listed, c.size)
		}
		var err error
		r.eventually("the leader knows that a replica is down", func() bool {
			err = writer.Put(r.ctx, "t", "other", schema.Row{})
			return !errors.Is(err, client.ErrCommitted)
		})
		if refused := errors.Is(err, client.ErrTooFewReplicas) && errors.Is(err, client.ErrNotSent); refused != c.refused || !refused && err != nil {
			t.Fatalf("with ReplSize %d and one replica down, a put gave %v", c.size, err)
		}
	}

	stale := func() bool {
		row, err := writer.Get(r.ctx, "t", "k", store.Stale())
		r.check(err)
		return row["n"] == schema.Int(7)
	}
	nodes.Stop(2)
	r.eventually("a stale read needs no majority", stale)
	brief, cancel := context.WithTimeout(r.ctx, 100*time.Millisecond)
	defer cancel()
	if row, err := writer.Get(brief, "t", "k"); !errors.Is(err, client.ErrNotSent) {
		t.Fatalf("a linearizable read without a majority gave %v, %v", row, err)
	}
	nodes.Start(2) // so that the clients close at once
}

func TestTheCoordinatorLeavesOtherGroupsAlone(t *testing.T) {
	r, _ := startNodes(t)
	r.check(r.session().Admin().CreateGroup(r.ctx, "spare", "", client.Placement{}))
	r.check(r.session().Admin().CreateGroup(r.ctx, "stray", schema.GroupKind, client.Placement{}))
	r.create(counters("kept", byHand))
	r.create(counters("dropped", byHand))
	r.check(r.db.Put(r.ctx, "kept", "k", schema.Row{}))
	_, err := r.session().Group(r.ctx, "spare")
	r.check(err)
	r.check(r.db.DropTable(r.ctx, "dropped"))
	kept := r.table("kept").Tablets[0].ID.Group()
	r.eventually("only the dropped table's group and the stray tablet go", func() bool {
		groups, err := r.session().Admin().Groups(r.ctx)
		r.check(err)
		return len(groups) == 2 && groups[0].Name == "spare" && groups[1].Name == kept
	})
}

func TestAStepThatKeepsFailingIsListedWithItsCause(t *testing.T) {
	nodes := newNodes(t)
	nodes.Options = []cluster.Option{cluster.WithLeaderTask(coordinator.Task())} // no member can run a tablet
	nodes.Start(nodes.IDs()...)
	r := connect(t, nodes.Addresses)
	created := make(chan error, 1)
	go func() {
		_, err := r.db.CreateTable(r.ctx, counters("t", byHand))
		created <- err
	}()
	r.eventually("the trouble is listed", func() bool {
		listing, err := r.db.List(r.ctx)
		r.check(err)
		return len(listing.Tables) == 1 && strings.Contains(listing.Tables[0].Trouble, schema.GroupKind)
	})
	r.check(r.db.DropTable(r.ctx, "t"))
	r.check(<-created)
}

func TestAStepThatKeepsFailingIsListedAgainAfterAnotherSucceeds(t *testing.T) {
	observer, held, resume := holdAt(coordinator.Begun)
	r, _ := startNodes(t, func(ctx context.Context, table string, move schema.Move, reached coordinator.Milestone) {
		if len(held) == 0 { // every attempt begins again
			observer(ctx, table, move, reached)
		}
	})
	r.create(counters("t", byHand))
	split := make(chan error, 1)
	go func() { split <- r.db.Split(r.ctx, "t", "m") }()
	r.eventually("the split is held", func() bool { return len(held) > 0 })
	taken := r.table("t").Moves[0].Target.Group()
	r.check(r.session().Admin().CreateGroup(r.ctx, taken, "", client.Placement{}))
	close(resume)
	listed := func() bool { return strings.Contains(r.table("t").Trouble, taken) }
	r.eventually("the trouble is listed", listed)
	r.check(r.db.AlterTable(r.ctx, addColumn("new", "int")))
	r.eventually("the trouble is listed again", listed)

	r.check(r.session().Admin().DropGroup(r.ctx, taken))
	r.check(<-split)
	if trouble := r.table("t").Trouble; trouble != "" {
		t.Fatalf("the split is over, and the table lists %q", trouble)
	}
}
