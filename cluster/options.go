package cluster

import (
	"context"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/setup"
	"github.com/lockstep/lockstep/route"
	"github.com/lockstep/lockstep/service"
)

// Option is an option of [Start].
type Option func(*setup.Options)

// LeaderTask is where a service's I/O lives. It learns of work through c, by
// watching or querying, and reports back by calling. The service can tell it
// from other callers by IsLeaderTask, and so can those of the other groups that it
// reaches by [client.Client.Group]. Such a session ends when that group's leader changes.
//
// It must return when ctx ends, which is when its node stops leading. If it
// panics or returns an error before that, it is started again a second later,
// with a new client. Two may briefly overlap, so its effects must be safe to repeat.
//
// If it returns nil it is done, until its node next becomes the leader. c has its own
// stream of events, as with [client.WithEvents]. zerolog.Ctx(ctx) is the node's logger.
type LeaderTask func(ctx context.Context, c *client.Client) error

// WithLeaderTask runs task for each group of the main service that this node leads.
// It may be given several times.
func WithLeaderTask(task LeaderTask) Option {
	return func(o *setup.Options) { o.Kinds[0].Tasks = append(o.Kinds[0].Tasks, task) }
}

// WithGroupKind lets groups run another service than the main one, when they are created
// with this kind. Give every member the same kinds.
//
// newService is as for [Start], and is given the group's name, or an empty one to learn the
// service's versions. The tasks run on the leader of each such group, with a client of that group.
func WithGroupKind(name string, newService func(group string) service.ClusteredService, tasks ...LeaderTask) Option {
	return func(o *setup.Options) {
		kind := &setup.Kind{Name: name, NewService: newService}
		for _, task := range tasks {
			kind.Tasks = append(kind.Tasks, task)
		}
		o.Kinds = append(o.Kinds, kind)
	}
}

// WithRoutes adds the service's own HTTP routes to the member's port. Start calls mount
// once, so what it makes belongs to that node. It may be given several times.
func WithRoutes(mount func(route.Router)) Option {
	return func(o *setup.Options) { o.Mounts = append(o.Mounts, mount) }
}

// TokenCheck returns the principal that a client's bearer token stands for. Its
// error is neither logged nor sent, since it might quote the token.
type TokenCheck func(ctx context.Context, token string) (principal string, err error)

// WithTokenCheck admits clients that have no certificate, by their tokens, and
// refuses those that have neither. A token never makes an admin.
func WithTokenCheck(check TokenCheck) Option {
	return func(o *setup.Options) { o.CheckToken = check }
}

// WithDivergenceHandler calls handle each time that this member is fenced, with a
// line that says where its outputs differed. handle must not wait for the node.
func WithDivergenceHandler(handle func(report string)) Option {
	return func(o *setup.Options) { o.OnDivergence = handle }
}
