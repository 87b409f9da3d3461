package clustertest_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/internal/testservice"
)

// newService makes a service that obeys messages such as "add 1".
var newService = testservice.New

func TestMain(m *testing.M) {
	if clustertest.IsMember() {
		cli.Main(newService)
	}
	m.Run()
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A session outlives a restart of the whole cluster.
func ExampleNodes() {
	ctx := context.Background()
	nodes, err := clustertest.NewNodes(3, newService)
	check(err)
	defer func() { check(nodes.Close()) }()
	check(nodes.Start(ctx, 1, 2, 3))
	c, err := client.Dial(ctx, nodes.Addresses())
	check(err)
	defer func() { check(c.Close()) }()
	_, err = c.Call(ctx, []byte("add 5"))
	check(err)

	check(nodes.Stop(1, 2, 3))
	check(nodes.Start(ctx, 1, 2, 3))
	total, err := c.Call(ctx, []byte("add 1"))
	fmt.Println(string(total), err)
	// Output: 6 <nil>
}

// A reply outlives the leader that gave it.
func ExampleProcesses() {
	ctx := context.Background()
	members, err := clustertest.NewProcesses(3)
	check(err)
	defer func() { check(members.Close()) }()
	check(members.Start(1, 2, 3))
	c, err := client.Dial(ctx, members.Addresses())
	check(err)
	defer func() { check(c.Close()) }()
	_, err = c.Call(ctx, []byte("add 5"))
	check(err)

	leader, err := members.Leader(ctx)
	check(err)
	members.Kill(leader)
	total, err := c.Call(ctx, []byte("add 1"))
	fmt.Println(string(total), err, members.Wait(leader))
	// Output: 6 <nil> signal: killed
}
