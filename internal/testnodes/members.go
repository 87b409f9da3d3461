package testnodes

import (
	"net/http"
	"os"
	"slices"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// Others returns the ids of all members but one.
func (c *Cluster) Others(id int) []int {
	return slices.DeleteFunc(c.IDs(), func(other int) bool { return other == id })
}

// Listed returns a member's entry in its own roster. It is empty if there is none.
func (c *Cluster) Listed(id int) (listed membership.Member) {
	if status := c.Status(id); status.Running {
		listed, _ = status.Roster.ByID(uint64(id))
	}
	return listed
}

// AwaitVoters waits until these members run as voters, and have applied something.
func (c *Cluster) AwaitVoters(ids ...int) {
	c.t.Helper()
	c.Eventually("the members vote", func() bool {
		return !slices.ContainsFunc(ids, func(id int) bool { return !c.Listed(id).Voter || c.Status(id).Applied == 0 })
	})
}

// Wipe removes the directories of stopped members.
func (c *Cluster) Wipe(ids ...int) {
	c.t.Helper()
	for _, id := range ids {
		Equal(c.t, os.RemoveAll(c.Configs[id-1].Dir), nil)
	}
}

// Add lists one more member in the running cluster, and returns its id. It does not start it.
func (c *Cluster) Add(standby bool) int {
	c.t.Helper()
	id, config, address := len(c.Configs)+1, c.Configs[0], testcluster.FreeAddresses(1)[0]
	config.ID, config.Dir = uint64(id), c.t.TempDir()
	_, err := c.Admin(admin.ChangeMembers, manage.Change{Action: manage.Add, Member: config.ID, Address: address, Standby: standby})
	Equal(c.t, err, nil)
	c.Configs, c.Addresses = append(c.Configs, config), append(c.Addresses, address)
	return id
}

// Admin makes a call at the leader, and repeats it until it is done or refused for good.
func (c *Cluster) Admin[In, Out any](method rpc.Method[In, Out], in In) (out Out, err error) {
	c.t.Helper()
	client := rpc.NewClient(nil)
	defer client.Close()
	c.Eventually(string(method)+" is answered", func() bool {
		out, err = method.Call(c.Ctx, client, c.Addresses[c.Leader()-1], in)
		return rpc.StatusOf(err) != http.StatusServiceUnavailable
	})
	return out, err
}
