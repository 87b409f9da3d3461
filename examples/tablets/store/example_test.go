package store_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	ctx := context.Background()
	nodes, err := clustertest.NewNodes(1, node.NewService, node.Options()...)
	check(err)
	defer func() { check(nodes.Close()) }()
	check(nodes.Start(ctx, 1))

	db, err := store.Dial(ctx, nodes.Addresses())
	check(err)
	defer func() { check(db.Close()) }()
	_, err = db.CreateTable(ctx, schema.Definition{Name: "users", Columns: []schema.Column{{Name: "age", Type: "int"}}})
	check(err)
	check(db.Put(ctx, "users", "ada", schema.Row{"age": schema.Int(36)}))
	swapped, err := db.CompareAndSet(ctx, "users", "ada", schema.Row{"age": schema.Int(36)}, schema.Row{"age": schema.Int(37)})
	check(err)
	for entry, err := range db.Scan(ctx, "users", "", "") {
		check(err)
		fmt.Println(swapped, entry.Key, entry.Row["age"].Int())
	}
	// Output: true ada 37
}
