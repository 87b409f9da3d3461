package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/testnodes"
	"github.com/lockstep/lockstep/service"
)

func TestClientsAdmittedAndRefusedDuringASnapshotLeaveTheReplicasEqual(t *testing.T) {
	t.Parallel()
	nodes := testnodes.New(t, 3, cluster.Config{SnapshotAfter: 16 << 10})
	writing, proceed := make(chan struct{}), make(chan struct{})
	finishSnapshots := sync.OnceFunc(func() { close(proceed) })
	defer finishSnapshots()
	nodes.NewService = func() service.ClusteredService { return &slowFreezer{writing: writing, proceed: proceed} }
	nodes.Options = []cluster.Option{cluster.WithTokenCheck(func(_ context.Context, token string) (string, error) {
		if token != "good" {
			return "", errors.New("unknown")
		}
		return "alice", nil
	})}
	nodes.Start(nodes.IDs()...)
	token := func(token string) client.DialOption { return client.WithToken(func() string { return token }) }
	nodes.Dial(token("good")).Do("echo " + strings.Repeat("x", 64<<10))
	for range nodes.IDs() {
		<-writing
	}

	if _, err := client.Dial(nodes.Ctx, nodes.Addresses, token("bad")); !strings.Contains(fmt.Sprint(err), "the token is not accepted") {
		t.Fatal(err)
	}
	c := nodes.Dial(token("good"))
	c.Do("add 1")
	finishSnapshots()
	nodes.Stop(3)
	nodes.Start(3) // from a snapshot, while the others have followed the log
	nodes.Eventually("member 3 has caught up", func() bool {
		return nodes.Status(3).Leader != 0 && c.Ask("total", client.StaleAt(nodes.Addresses[2])) == "1"
	})

	testnodes.Equal(t, c.Do("sessions"), "[1 2]")
	states, err := nodes.Admin(admin.Verify, struct{}{})
	testnodes.Equal(t, err, nil)
	testnodes.Equal(t, len(states), 3)
	for _, state := range states {
		if state.Error != "" || state.Verified != states[0].Verified {
			t.Fatalf("the replicas differ: %+v", states)
		}
	}
}

func TestSessionsOpenedUnderOverloadSeeTheirOpenFirstAndMissNothing(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	flooding, stop := context.WithCancel(nodes.Ctx)
	var floods sync.WaitGroup
	defer floods.Wait()
	defer stop()
	for range 2 {
		pipeline, padded := nodes.Dial().Pipeline(func([]byte, error) {}), []byte("add 0 "+strings.Repeat("x", 64<<10))
		floods.Go(func() {
			for pipeline.Send(flooding, padded) == nil {
			}
		})
	}
	for round := range 5 {
		c := nodes.Dial(client.WithEvents())
		testnodes.Equal(t, c.Do("send first; add 1"), fmt.Sprint(round+1))
		testnodes.Equal(t, c.Next(c.Events())+" "+c.Next(c.Events()), "welcome first")
	}
}
