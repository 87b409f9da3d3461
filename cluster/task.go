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

// LeaderTask is where a service's I/O lives. It learns of work through c, by
// watching or querying, and reports back by calling. The service can tell it
// from other callers by IsLeaderTask, and so can those of the other groups that it
// reaches by [client.Client.Group]. Such a session ends when that group's leader changes.
//
// It must return when ctx ends, which is when its node stops leading. If it
// panics or returns an error before that, it is started again a second later,
// with a new client. Two may briefly overlap, so its effects must be safe to repeat.
type LeaderTask func(ctx context.Context, c *client.Client) error

// WithLeaderTask runs task for each group of the main service that this node leads.
// It may be given several times.
func WithLeaderTask(task LeaderTask) Option {
	return func(n *Node) { n.kinds[0].tasks = append(n.kinds[0].tasks, task) }
}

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
	return task(ctx, c)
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
