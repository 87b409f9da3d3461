package main

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/tablets/coordinator"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
)

// rig is one test's way to a running store.
type rig struct {
	*testing.T

	ctx       context.Context
	addresses []string
	db        *store.DB
}

// newNodes returns three members that will run in the test's process.
func newNodes(t *testing.T, observers ...coordinator.Observer) *testnodes.Cluster {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{})
	nodes.NewService, nodes.Options = node.NewService, node.Options(observers...)
	return nodes
}

func startNodes(t *testing.T, observers ...coordinator.Observer) (*rig, *testnodes.Cluster) {
	nodes := newNodes(t, observers...)
	nodes.Start(nodes.IDs()...)
	return connect(t, nodes.Addresses), nodes
}

func connect(t *testing.T, addresses []string) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, addresses: addresses}
	r.db = r.dial()
	return r
}

func (r *rig) dial(options ...client.DialOption) *store.DB {
	r.Helper()
	db, err := store.Dial(r.ctx, r.addresses, options...)
	r.check(err)
	r.Cleanup(func() { _ = db.Close() })
	return db
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) rejected(err error, code string) {
	r.Helper()
	if service.CodeOf(err) != code {
		r.Fatalf("got %v (%q), want the code %s", err, service.CodeOf(err), code)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-r.ctx.Done():
			r.Fatalf("it never happened that %s", what)
		}
	}
}

// counters defines a table with a number and some padding.
func counters(name string, options schema.Options) schema.Definition {
	return schema.Definition{Name: name, Columns: []schema.Column{{Name: "n", Type: "int"}, {Name: "pad", Type: "text"}}, Options: options}
}

// byHand are the options of a table that splits and merges only when asked.
var byHand = schema.Options{MergeSize: new(int64(0))}

func (r *rig) create(def schema.Definition) {
	r.Helper()
	_, err := r.db.CreateTable(r.ctx, def)
	r.check(err)
}

func (r *rig) table(name string) *schema.Table {
	r.Helper()
	listing, err := r.db.Describe(r.ctx, name)
	r.check(err)
	return &listing.Tables[0]
}

func (r *rig) session() *client.Client {
	r.Helper()
	session, err := r.db.Client(r.ctx)
	r.check(err)
	return session
}

// awaitGroups waits until the cluster's groups are exactly the catalog's tablets, at rest, and pass a test.
func (r *rig) awaitGroups(what string, holds func([]client.GroupInfo) bool) {
	r.Helper()
	r.eventually(what, func() bool {
		listing, err := r.db.List(r.ctx)
		r.check(err)
		groups, err := r.session().Admin().Groups(r.ctx)
		r.check(err)
		var named []string
		for _, table := range listing.Tables {
			for _, id := range table.AllTablets() {
				named = append(named, id.Group())
			}
		}
		astray := func(g client.GroupInfo) bool { return g.Moving || !slices.Contains(named, g.Name) }
		return len(groups) == len(named) && !slices.ContainsFunc(groups, astray) && holds(groups)
	})
}

func (r *rig) awaitSweep() {
	r.Helper()
	r.awaitGroups("only the tablets have groups", func([]client.GroupInfo) bool { return true })
}
