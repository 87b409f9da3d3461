package client_test

import (
	"errors"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestARedialerReplacesAnEndedSessionOnceAndStopsAtClose(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	r, err := client.NewRedialer(nodes.Ctx, nodes.Addresses)
	testnodes.Equal(t, err, nil)
	type result struct {
		session *client.Client
		err     error
	}
	results := make(chan result)
	ask := func() {
		session, err := r.Client(nodes.Ctx)
		results <- result{session, err}
	}
	first, err := r.Client(nodes.Ctx)
	testnodes.Equal(t, err, nil)
	testnodes.Equal(t, first.Close(), nil)

	go ask()
	go ask()
	second := <-results
	testnodes.Equal(t, <-results, result{second.session, nil})
	testnodes.Equal(t, second.session.SessionID(), first.SessionID()+1)
	testnodes.Equal(t, second.session.Close(), nil)

	nodes.Stop(1)
	go ask() // which only Close can end
	testnodes.Equal(t, r.Close(), nil)
	if err := (<-results).err; !errors.Is(err, client.ErrNotSent) || !errors.Is(err, client.ErrClosed) {
		t.Fatalf("after Close: %v", err)
	}
}

func TestARedialerFindsTheClusterAfterTheMembersThatItWasGivenHaveGone(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	nodes.AwaitVoters(nodes.IDs()...)
	r, err := client.NewRedialer(nodes.Ctx, nodes.Addresses[:1])
	testnodes.Equal(t, err, nil)
	defer func() { _ = r.Close() }()
	nodes.Stop(1)
	for range 3 {
		session, err := r.Client(nodes.Ctx)
		testnodes.Equal(t, err, nil)
		_, err = session.Call(nodes.Ctx, []byte("add 1"))
		testnodes.Equal(t, err, nil)
		_ = session.Close() // it has ended in any case
	}
}
