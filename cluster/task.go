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
// from other callers by IsLeaderTask.
//
// It must return when ctx ends, which is when its node stops leading. If it
// panics or returns an error before that, it is started again a second later,
// with a new client. Two may briefly overlap, so its effects must be safe to repeat.
type LeaderTask func(ctx context.Context, c *client.Client) error

// WithLeaderTask runs task while this node leads. It may be given several times.
func WithLeaderTask(task LeaderTask) Option {
	return func(n *Node) { n.tasks = append(n.tasks, task) }
}

func (n *Node) superviseTask(ctx context.Context, m *member, task LeaderTask) {
	for {
		err := n.runTask(ctx, m, task)
		if err == nil || ctx.Err() != nil {
			return
		}
		select {
		case <-time.After(taskRestartPause):
			n.log.Error().Err(err).Msg("a leader task failed and is starting again")
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) runTask(ctx context.Context, m *member, task LeaderTask) (err error) {
	// Otherwise a bug in a task would end one leader's process after another.
	defer func() {
		if value := recover(); value != nil {
			n.log.Error().Bytes("stack", debug.Stack()).Msgf("a leader task panicked: %v", value)
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	c, err := client.Dial(ctx, []string{n.config.Members[n.config.ID]}, client.WithEvents(), client.WithClusterID(m.clusterID),
		func(o *dial.Options) {
			o.Local = func(endpoint conn.Endpoint) (net.Conn, error) { return m.connectLocally(ctx, endpoint) }
		})
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }() // the next leader closes the session in any case
	return task(ctx, c)
}

// connectLocally is the only way to be a leader task, and does not pass the port.
func (m *member) connectLocally(ctx context.Context, endpoint conn.Endpoint) (net.Conn, error) {
	for !m.ingress.Leading() && ctx.Err() == nil {
		time.Sleep(localRetryPause)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	ours, theirs := net.Pipe()
	go m.serve(endpoint, ours, machine.Caller{LeaderTask: true})
	return theirs, nil
}
