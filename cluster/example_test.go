package cluster_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/internal/testservice"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	addresses := clustertest.FreeAddresses(3)
	members := map[uint64]string{1: addresses[0], 2: addresses[1], 3: addresses[2]}
	for id := range members {
		config := cluster.Config{ID: id, Dir: filepath.Join(dir, fmt.Sprint(id)), Members: members, Log: new(zerolog.Nop())}
		node, err := cluster.Start(ctx, config, testservice.New)
		if err != nil {
			log.Panic(err)
		}
		defer func() { _ = node.Close() }()
	}

	c, err := client.Dial(ctx, addresses)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = c.Close() }()
	reply, err := c.Call(ctx, []byte("echo on a majority's disks"))
	fmt.Println(string(reply), err)
	// Output: on a majority's disks <nil>
}
