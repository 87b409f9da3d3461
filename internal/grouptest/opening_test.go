package grouptest

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestOpeningAGroupSaysWhyItsClientEndedMeanwhile(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	down := nodes.Others(nodes.Leader())[0]
	testnodes.Equal(t, nodes.Dial().Admin().CreateGroup(nodes.Ctx, "away", "", client.Placement{Members: []uint64{uint64(down)}}), nil)
	nodes.Stop(down)
	var dials atomic.Int64
	c := nodes.Dial(client.WithToken(func() string { dials.Add(1); return "any" }))
	before, opened := dials.Load(), make(chan error, 1)
	go func() {
		_, err := c.Group(nodes.Ctx, "away")
		opened <- err
	}()
	nodes.Eventually("it looks for the group", func() bool { return dials.Load() > before })
	testnodes.Equal(t, c.Close(), nil)
	if err := <-opened; !errors.Is(err, client.ErrClosed) {
		t.Fatal(err)
	}
}
