package discovery_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/examples/registry/discovery"
)

func Example() {
	ctx := context.Background()
	registry, err := discovery.New(discovery.Config{URLs: []string{"http://127.0.0.1:8438", "http://127.0.0.1:8439"}})
	if err != nil {
		log.Fatal(err)
	}
	lease, err := registry.Register(ctx, discovery.Registration{
		ServiceID: "orders",
		Protocol:  "http", Address: "127.0.0.1", Port: 8080,
	})
	if err != nil {
		log.Fatal(err)
	}
	cache := registry.NewCache()
	defer cache.Close()
	fmt.Println(cache.Lookup(ctx, "orders", ""))
	fmt.Println(lease.Close(ctx))
}
