package store_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
	"github.com/lockstep/lockstep/internal/testcluster"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	ctx, addresses := context.Background(), testcluster.FreeAddresses(1)
	dir, err := os.MkdirTemp("", "tablets-")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	config := cluster.Config{ID: 1, Dir: dir, Members: map[uint64]string{1: addresses[0]}, Log: new(zerolog.Nop())}
	member, err := cluster.Start(ctx, config, node.NewService, node.Options()...)
	check(err)
	defer func() { check(member.Close()) }()

	db, err := store.Dial(ctx, addresses)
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
