package cluster

import (
	"context"
	"fmt"
	"net"
	"runtime/debug"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/internal/machine"
)

const (
	taskRestartPause = time.Second
	localRetryPause  = 5 * time.Millisecond
)

func (g *group) superviseTask(ctx context.Context, task LeaderTask) {
	for {
		err := g.runTask(ctx, task)
		if err == nil || ctx.Err() != nil {
			return
		}
		select {
		case <-time.After(taskRestartPause):
			g.log.Error().Err(err).Msg("a leader task failed and is starting again")
		case <-ctx.Done():
			return
		}
	}
}

func (g *group) runTask(ctx context.Context, task LeaderTask) (err error) {
	// Otherwise a bug in a task would end one leader's process after another.
	defer func() {
		if value := recover(); value != nil {
			g.log.Error().Bytes("stack", debug.Stack()).Msgf("a leader task panicked: %v", value)
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	n := g.node
	c, err := client.Dial(ctx, []string{n.peers.Address(n.config.ID)}, client.WithEvents(), client.WithClusterID(g.member.clusterID), client.WithGroup(g.spec.Name),
		func(o *dial.Options) {
			o.TLS, o.From, o.LeaderTask = n.credentials.Dialer(), n.config.ID, true // for its other groups
			o.Local = func(endpoint conn.Endpoint) (net.Conn, error) { return g.connectLocally(ctx, endpoint) }
		})
	if err != nil {
		return err
	}
	defer func() { // its sessions expire, or the next leaders close them, in any case
		if ctx.Err() == nil {
			_ = c.Close()
		} else {
			go c.Close() //nolint:errcheck // the other groups may be stopping too, and must not be waited for
		}
	}()
	return task(g.log.WithContext(ctx), c)
}

// connectLocally does not pass the port.
func (g *group) connectLocally(ctx context.Context, endpoint conn.Endpoint) (net.Conn, error) {
	for !g.ingress.Leading() && ctx.Err() == nil {
		time.Sleep(localRetryPause)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	ours, theirs := net.Pipe()
	go g.serve(endpoint, ours, machine.Caller{LeaderTask: true})
	return theirs, nil
}
