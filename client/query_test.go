package client_test

import (
	"context"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestWithoutAMajorityOnlyStaleQueriesAreAnswered(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	c := nodes.Dial()
	c.Do("add 7")
	nodes.Eventually("member 3 has applied it", func() bool { return c.Ask("total", client.StaleAt(nodes.Addresses[2])) == "7" })
	nodes.Stop(1, 2)
	testnodes.Equal(t, c.Ask("total", client.Stale()), "7")

	ctx, cancel := context.WithTimeout(nodes.Ctx, 300*time.Millisecond)
	defer cancel()
	_, err := c.Query(ctx, []byte("total"))
	testnodes.Equal(t, outcome(err), "not sent")
	nodes.Start(1)
	testnodes.Equal(t, c.Ask("total"), "7")
}
