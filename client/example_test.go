package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/internal/testservice"
)

// startCluster runs a service that obeys messages such as "add 1".
func startCluster() (addresses []string, stop func()) {
	nodes, err := clustertest.NewNodes(1, testservice.New)
	check(err)
	check(nodes.Start(context.Background(), 1))
	return nodes.Addresses(), func() { check(nodes.Close()) }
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
