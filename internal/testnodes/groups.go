package testnodes

import (
	"slices"

	"github.com/lockstep/lockstep/client"
)

// Create makes a group of the main service, on these members or on any three, and returns a session with it.
func (c Client) Create(name string, members ...uint64) Client {
	c.cluster.t.Helper()
	Equal(c.cluster.t, c.Admin().CreateGroup(c.cluster.Ctx, name, "", client.Placement{Members: members}), nil)
	return c.In(name)
}

// In returns the client's session with a group.
func (c Client) In(name string) Client {
	c.cluster.t.Helper()
	session, err := c.Group(c.cluster.Ctx, name)
	Equal(c.cluster.t, err, nil)
	return Client{session, c.cluster}
}

// AwaitGroups waits until every group is at rest, has a leader and passes a test, and returns them.
func (c Client) AwaitGroups(what string, holds func(client.GroupInfo) bool) (groups []client.GroupInfo) {
	c.cluster.t.Helper()
	defer func() {
		if c.cluster.t.Failed() {
			c.cluster.t.Logf("the groups were %+v", groups)
		}
	}()
	c.cluster.Eventually(what, func() bool {
		now, err := c.Admin().Groups(c.cluster.Ctx)
		if err == nil {
			groups = now
		}
		return err == nil && !slices.ContainsFunc(groups, func(g client.GroupInfo) bool { return g.Moving || g.Leader == 0 || !holds(g) })
	})
	return groups
}
