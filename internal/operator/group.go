package operator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/rpc"
)

func about[In, Out any](method rpc.Method[In, Out], group string) rpc.Method[In, Out] {
	return manage.With(method, manage.GroupQuery, group)
}

func groupOf(cluster admin.Cluster, name string) (group admin.Group, listed bool) {
	at, listed := slices.BinarySearchFunc(cluster.Groups, name, func(g admin.Group, name string) int { return strings.Compare(g.Name, name) })
	if listed {
		group = cluster.Groups[at]
	}
	return group, listed
}

// leaderOf is the default group's for a name that is not listed, since that one can say whether it exists.
func leaderOf(cluster admin.Cluster, name string) uint64 {
	if group, listed := groupOf(cluster, name); listed {
		return group.Leader
	}
	return cluster.Leader
}

// GroupStatus lists the replicas of the client's group. If it has none, this is [Client.Status].
func (c *Client) GroupStatus(ctx context.Context) (cluster admin.Cluster, err error) {
	if c.config.Group == "" {
		return c.Status(ctx)
	}
	err = c.do(ctx, func(cluster admin.Cluster) uint64 { return cluster.Answering }, func(ctx context.Context, address string) error {
		cluster, err = about(admin.Status, c.config.Group).Call(ctx, c.rpc, address, rpc.None{})
		return err
	})
	return confirmLeader(cluster), err
}

// Group returns a group as the catalog has it now, or [catalog.ErrNoGroup].
func (c *Client) Group(ctx context.Context, name string) (manage.Group, error) {
	all, err := c.Call(ctx, manage.Groups, rpc.None{})
	if i := slices.IndexFunc(all, func(g manage.Group) bool { return g.Name == name }); i >= 0 {
		return all[i], nil
	}
	return manage.Group{}, cmp.Or(err, catalog.Missing(name))
}

// AwaitGroup returns a group once it has a leader and is where spec asked. It fails if another change has undone that.
func (c *Client) AwaitGroup(ctx context.Context, spec manage.GroupSpec) (manage.Group, error) {
	for reason := "the cluster has yet to answer"; ; {
		group, err := c.Group(ctx, spec.Name)
		switch {
		case ctx.Err() != nil:
			return group, fmt.Errorf("%w: %s", context.Cause(ctx), reason)
		case err != nil:
			return group, err
		case !placedAs(group, spec.Placement):
			return group, fmt.Errorf("the group %s has been given another place meanwhile", spec.Name)
		case !group.Moving && group.Leader != 0:
			return group, nil
		}
		cluster, _ := c.Status(ctx) // it gives only the reason, and the next look notices a failure
		if seen, _ := groupOf(cluster, spec.Name); seen.State == admin.Lost {
			return group, noLeader(cluster, spec.Name)
		} else if seen.State == admin.Leaderless {
			reason = noLeader(cluster, spec.Name).Error()
		} else if seen.Reason != "" {
			reason = seen.Reason
		}
		c.config.Waiting(reason)
		_ = pause(ctx, retryInterval) // the next look notices
	}
}

func placedAs(group manage.Group, asked catalog.Placement) bool {
	if len(asked.Members) > 0 {
		return group.Pinned && (group.Moving || slices.Equal(group.Voters, asked.Members))
	}
	return !group.Pinned && group.Replicas == cmp.Or(asked.Replicas, group.Replicas)
}
