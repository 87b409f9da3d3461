package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testservice"
)

// startCluster runs a service that obeys messages such as "add 1".
func startCluster() (addresses []string, stop func()) {
	addresses = testcluster.FreeAddresses(1)
	dir, err := os.MkdirTemp("", "example")
	check(err)
	config := cluster.Config{ID: 1, Dir: dir, Members: map[uint64]string{1: addresses[0]}, Log: new(zerolog.Nop())}
	node, err := cluster.Start(context.Background(), config, testservice.New)
	check(err)
	return addresses, func() {
		check(node.Close())
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	addresses, stop := startCluster()
	defer stop()
	ctx := context.Background()

	c, err := client.Dial(ctx, addresses)
	check(err)
	defer func() { check(c.Close()) }()

	total, stream, err := c.Watch(ctx, "totals", []byte("add 0"))
	check(err)
	fmt.Printf("at first %s\n", total)

	_, err = c.Call(ctx, []byte("add 5; publish-total totals"))
	check(err)
	total, err = stream.Next(ctx)
	check(err)
	fmt.Printf("then %s\n", total)
	// Output:
	// at first 0
	// then 5
}

func ExampleClient_Pipeline() {
	addresses, stop := startCluster()
	defer stop()
	ctx := context.Background()
	c, err := client.Dial(ctx, addresses)
	check(err)
	defer func() { check(c.Close()) }()

	p := c.Pipeline(func(reply []byte, err error) { fmt.Println(string(reply), err) })
	for range 3 {
		check(p.Send(ctx, []byte("add 10")))
	}
	check(p.Flush(ctx))
	// Output:
	// 10 <nil>
	// 20 <nil>
	// 30 <nil>
}
