package catalog_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/tablets/catalog"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

// fixture is a catalog with the type "color" and the table "t", which is ready and uses it.
type fixture struct {
	*testing.T

	cluster *servicetest.Cluster
	client  *servicetest.Session
}

const createT = `{"create_table":{"name":" T ","columns":[{"name":"N","type":"Int"},{"name":"c","type":"color"}]}}`

func newFixture(t *testing.T) *fixture {
	c := servicetest.New(t, catalog.New, servicetest.Reruns(2))
	f := &fixture{t, c, c.Open()}
	f.send(`{"create_type":{"name":"Color","labels":["red"]}}`, "")
	f.send(createT, "")
	f.report(schema.Report{Opened: true, Enforced: 1})
	return f
}

func (f *fixture) send(command, code string) (receipt schema.Receipt) {
	f.Helper()
	return f.sendAs(f.client, []byte(command), code)
}

func (f *fixture) sendAs(s *servicetest.Session, msg []byte, code string) (receipt schema.Receipt) {
	f.Helper()
	reply, err := s.Call(msg)
	if service.CodeOf(err) != code || err == nil && json.Unmarshal(reply, &receipt) != nil {
		f.Fatalf("%.200s gave %s, %v; want the code %q", msg, reply, err, code)
	}
	return receipt
}

func encode(command schema.Command) []byte {
	msg, err := json.Marshal(command)
	if err != nil {
		panic(err)
	}
	return msg
}

// report sends the coordinator's word on the first table, and returns whether that changed anything.
func (f *fixture) report(r schema.Report) bool {
	f.Helper()
	if r.Table == 0 {
		r.Table = f.table().ID
	}
	task := f.cluster.OpenLeaderTask()
	defer task.Close()
	return !f.sendAs(task, encode(schema.Command{Report: &r}), "").Unchanged
}

func (f *fixture) listing() (listing schema.Listing) {
	f.Helper()
	answer, err := f.cluster.Query([]byte("{}"))
	if err != nil || json.Unmarshal(answer, &listing) != nil {
		f.Fatalf("got %s, %v", answer, err)
	}
	return listing
}

func (f *fixture) table() *schema.Table { return &f.listing().Tables[0] }

func TestARejectedCommandChangesNothing(t *testing.T) {
	f := newFixture(t)
	before := f.listing()
	alter := func(fields string) string { return `{"alter_table":{"table":"t",` + fields + `}}` }
	for _, c := range [][2]string{
		{``, schema.CodeInvalid},
		{`{}`, schema.CodeInvalid},
		{`{"truncate":"t"}`, schema.CodeInvalid},
		{`{"drop_table":"t"} {}`, schema.CodeInvalid},
		{`{"drop_table":"t","drop_type":"color"}`, schema.CodeInvalid},
		{`{"drop_table":"u"}`, schema.CodeNotFound},
		{`{"drop_type":"color"}`, schema.CodeInUse},
		{`{"report":{"table":1,"enforced":1}}`, schema.CodeForbidden},
		{`{"create_type":{"name":"color","labels":["blue"]}}`, schema.CodeExists},
		{`{"create_type":{"name":"INT","labels":["one"]}}`, schema.CodeExists},
		{`{"create_type":{"name":"empty"}}`, schema.CodeInvalid},
		{`{"extend_type":{"name":"color","labels":["blue","RED"]}}`, schema.CodeExists},
		{`{"extend_type":{"name":"color","labels":["a"` + strings.Repeat(`,"a"`, schema.MaxLabels) + `]}}`, schema.CodeLimit},
		{`{"create_table":{"name":"t","columns":[{"name":"n","type":"int"}]}}`, schema.CodeExists},
		{`{"create_table":{"name":"a b","columns":[{"name":"n","type":"int"}]}}`, schema.CodeInvalid},
		{`{"create_table":{"name":"` + strings.Repeat("u", schema.MaxNameSize+1) + `"}}`, schema.CodeLimit},
		{`{"create_table":{"name":"u","columns":[{"name":"n","type":"shade"}]}}`, schema.CodeNotFound},
		{`{"create_table":{"name":"u","columns":[{"name":"n","type":"int"}],"replicas":-1}}`, schema.CodeInvalid},
		{alter(`"drop":[]`), schema.CodeInvalid},
		{alter(`"drop":["c","x"]`), schema.CodeNotFound},
		{alter(`"drop":["c","n"]`), schema.CodeInvalid},
		{alter(`"drop":["c"],"add":[{"name":"n","type":"text"}]`), schema.CodeExists},
		{alter(`"drop":["c"],"repl_size":4`), schema.CodeInvalid},
		{alter(`"repl_size":-2`), schema.CodeInvalid},
		{alter(`"split_size":10`), schema.CodeInvalid},
		{alter(`"split_size":2000,"merge_size":1001`), schema.CodeInvalid},
		{`{"split":{"table":"t","key":""}}`, schema.CodeInvalid},
	} {
		if f.send(c[0], c[1]); !reflect.DeepEqual(f.listing(), before) {
			t.Fatalf("%.200s changed the catalog to %+v", c[0], f.listing())
		}
	}
}

func TestAChangeIsPendingUntilEveryTabletHasIt(t *testing.T) {
	f := newFixture(t)
	old := f.table().Columns[1]
	altered := f.send(`{"alter_table":{"table":"t","drop":["c"],"add":[{"name":"c","type":"color"}],"split_size":4096}}`, "").Pending[0]
	extended := f.send(`{"extend_type":{"name":"color","labels":["blue"]}}`, "").Pending[0]
	if table := f.table(); table.Columns[1].ID <= old.ID || table.MergeSize != 1024 || altered.ReachedBy(table) {
		t.Fatalf("the table is %+v", table)
	}
	if !f.report(schema.Report{Enforced: 2}) || !altered.ReachedBy(f.table()) || extended.ReachedBy(f.table()) {
		t.Fatalf("the table is %+v", f.table())
	}
	if !f.report(schema.Report{Enforced: 3}) || f.report(schema.Report{Enforced: 2}) || !extended.ReachedBy(f.table()) {
		t.Fatalf("the table is %+v", f.table())
	}
}

func TestANameIsFreeOnlyOnceItsTabletsAreClosed(t *testing.T) {
	f := newFixture(t)
	old := f.table()
	if !f.send(createT, "").Unchanged || f.report(schema.Report{Closed: true}) {
		t.Fatal("the table has changed")
	}
	f.send(`{"drop_table":"t"}`, "")
	f.send(createT, schema.CodeBusy)
	f.send(`{"alter_table":{"table":"t","repl_size":2}}`, schema.CodeNotFound)
	f.report(schema.Report{Closed: true})
	f.send(createT, "")
	if late := f.report(schema.Report{Table: old.ID, Opened: true}); late || f.table().Tablets[0].ID <= old.Tablets[0].ID {
		t.Fatalf("the new table is %+v", f.table())
	}
}

func TestAPlanHoldsOnlyForItsRevision(t *testing.T) {
	f := newFixture(t)
	plan := &schema.Plan{Revision: f.table().Revision, Splits: []schema.Key{"\xff\x00", "b"}}
	if !f.report(schema.Report{Plan: plan}) || len(f.table().Moves) != 1 {
		t.Fatalf("the table is %+v", f.table())
	}
	f.send(string(encode(schema.Command{Split: &schema.Boundary{Table: "t", Key: "c"}})), schema.CodeBusy)
	var steps []schema.Step
	for len(f.table().Moves) > 0 {
		steps = append(steps, f.table().Moves[0].Step)
		f.report(schema.Report{Done: &f.table().Moves[0]})
	}
	if got := fmt.Sprint(steps, f.table().Tablets[1].Range); got != `[create copy hand over clean] ["\xff\x00", end)` || f.report(schema.Report{Plan: plan}) {
		t.Fatalf("got %s and %+v", got, f.table())
	}
}

func TestTheMapAlwaysCoversEveryKeyOnce(t *testing.T) {
	f := newFixture(t)
	var done []schema.Move
	merges := 0
	act := func(r *rand.Rand, s *servicetest.Session) {
		at := &schema.Boundary{Table: "t", Key: schema.Key(fmt.Sprint(r.IntN(6)))}
		_, _ = s.Call(encode([]schema.Command{{Split: at}, {Merge: at}}[r.IntN(2)])) // it may be busy
		if len(done) > 0 && f.report(schema.Report{Done: &done[r.IntN(len(done))]}) {
			t.Fatal("a late report changed the table")
		}
		if moves := f.table().Moves; len(moves) > 0 {
			move := moves[r.IntN(len(moves))]
			f.report(schema.Report{Done: &move})
			if done = append(done, move); move.Merge {
				merges++
			}
		}
	}
	f.cluster.Run(servicetest.Workload{Seed: 1, Act: act, Invariant: func() error { return checkMap(f.table()) }})
	if merges == 0 {
		t.Fatal("nothing was merged")
	}
}

func checkMap(table *schema.Table) error {
	end, busy := schema.Key(""), map[schema.TabletID]bool{}
	for i, tablet := range table.Tablets {
		if last := i == len(table.Tablets)-1; tablet.Start != end || last != (tablet.End == "") || !last && tablet.End <= tablet.Start {
			return fmt.Errorf("the map is %+v", table.Tablets)
		}
		end = tablet.End
	}
	for _, move := range table.Moves {
		if busy[move.Source] || busy[move.Target] {
			return fmt.Errorf("a tablet is in two of %+v", table.Moves)
		}
		busy[move.Source], busy[move.Target] = true, true
	}
	return nil
}
