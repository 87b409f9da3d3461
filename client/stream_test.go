package client_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestAWatchBegunUnderLoadContinuesExactlyFromItsReply(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 3, cluster.Config{})
	writer, watcher := nodes.Dial(), nodes.Dial()
	p := writer.Pipeline(func([]byte, error) {}, client.WithWindow(20))
	go func() {
		for p.Send(nodes.Ctx, []byte("add 1; publish-total t")) == nil { // until the test ends
		}
	}()
	for range 20 {
		first, stream, err := watcher.Watch(nodes.Ctx, "t", []byte("add 0"))
		testnodes.Equal(t, err, nil)
		total, _ := strconv.Atoi(string(first))
		for i := range 50 {
			testnodes.Equal(t, watcher.Next(stream), strconv.Itoa(total+i+1))
		}
		stream.Close()
		_, err = stream.Next(nodes.Ctx)
		testnodes.Equal(t, err, client.ErrClosed)
	}
}

func TestAnUnreadStreamIsEndedAndHoldsUpNothing(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{Limits: cluster.Limits{MaxStreamLag: 1 << 20}})
	c := nodes.Dial()
	unread, read := c.Follow("t"), c.Follow("t")
	for range 60 {
		c.Do("publish-bytes 50000 t")
		testnodes.Equal(t, len(c.Next(read)), 50000)
	}
	events := 0
	_, err := unread.Next(nodes.Ctx)
	for ; err == nil; events++ {
		_, err = unread.Next(nodes.Ctx)
	}
	if !errors.Is(err, client.ErrLagged) || events > 21 {
		t.Fatalf("after %d events: %v", events, err)
	}
}

func TestTheServiceCanRefuseAndEndAWatch(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{Limits: cluster.Limits{MaxStreams: 1}})
	c := nodes.Dial()
	_, _, err := c.Watch(nodes.Ctx, "private", nil)
	testnodes.Equal(t, outcome(err), "FORBIDDEN")
	for range 2 { // an ended stream gives up its place
		stream := c.Follow("t")
		c.Do("publish t one; unsubscribe t; publish t two")
		testnodes.Equal(t, c.Next(stream), "one")
		_, err = stream.Next(nodes.Ctx)
		testnodes.Equal(t, err, client.ErrUnsubscribed)
	}
}
