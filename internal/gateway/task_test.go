package gateway_test

import (
	"context"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/route"
)

func TestATaskIsStartedAgainAfterAPanicAndEndsWithItsNode(t *testing.T) {
	seen, runs := make(chan string, 2), 0
	task := func(ctx context.Context, c *client.Client) error {
		total, err := c.Call(ctx, []byte("add 1"))
		if runs++; runs == 1 {
			panic("once")
		}
		seen <- string(total)
		<-ctx.Done()
		seen <- "ended"
		return err
	}
	c := alone(t, cluster.Config{}, cluster.WithRoutes(func(router route.Router) { router.Go(task) }))
	if total := <-seen; total != "2" {
		t.Errorf("the second run got %q", total)
	}
	c.cluster.Stop(1)
	<-seen
}
