package grouptest

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestACallForMoreReplicasThanAreUpIsCommittedOrRefusedAndSaysWhich(t *testing.T) {
	t.Parallel()
	for _, group := range []string{client.DefaultGroup, "a"} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			c := testnodes.Run(t, 3, cluster.Config{})
			root := c.Dial()
			root.Create("a")
			session := root.In(group)
			c.Eventually("all are up", func() bool {
				_, err := session.Call(c.Ctx, []byte("add 0"), client.WithAllReplicas())
				return err == nil
			})
			_, err := session.Call(c.Ctx, []byte("add 100"), client.WithReplicas(4))
			refused(t, err, "it waits for 4 replicas, and 3 of the group's 3 are up")

			c.Stop(3)
			committed := 0
			for ; ; committed++ {
				reply, err := session.Call(c.Ctx, []byte("add 1"), client.WithReplicas(3))
				if errors.Is(err, client.ErrNotSent) && errors.Is(err, client.ErrTooFewReplicas) && !errors.Is(err, client.ErrCommitted) {
					break
				}
				if !errors.Is(err, client.ErrCommitted) || errors.Is(err, client.ErrNotSent) || len(reply) == 0 {
					t.Fatalf("got %q, %v", reply, err)
				}
			}
			equal(t, session.Do("add 0", client.WithLiveReplicas()), session.Do("add 0", client.WithReplicas(2)))
			equal(t, session.Ask("total"), strconv.Itoa(committed))
		})
	}
}

func TestNothingIsAcknowledgedBelowAMajorityWhateverTheCallAsksFor(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{})
	root := c.Dial()
	a := root.Create("a", 2, 3)
	a.Do("add 1", client.WithReplicas(1))
	c.Stop(3)
	ctx, cancel := context.WithTimeout(c.Ctx, 4*cluster.Config{}.WithDefaults().ElectionTimeout)
	defer cancel()
	for _, option := range []client.CallOption{client.WithReplicas(1), client.WithLiveReplicas()} {
		if _, err := a.Call(ctx, []byte("add 1"), option); err == nil || errors.Is(err, client.ErrCommitted) {
			t.Fatalf("one of two replicas gave %v", err)
		}
	}
	c.Start(3)
}
