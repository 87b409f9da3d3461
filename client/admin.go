package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/dial"
	"github.com/lockstep/lockstep/internal/rpc"
)

const (
	// adminTimeout gives up on a member that has frozen.
	adminTimeout = 4 * time.Second
	adminPause   = 20 * time.Millisecond
)

// Admin changes a cluster's groups and members. Under TLS that takes an admin's
// certificate, or a leader task's client.
//
// Each change is safe to repeat, and is tried through failovers until ctx ends; after
// that it may still take effect. It returns once the cluster has recorded it, and the
// cluster then carries it out by itself.
type Admin struct{ client *Client }

// Admin returns the client's way to change the cluster.
func (c *Client) Admin() Admin { return Admin{c} }

// Placement says where a group's replicas should be.
type Placement struct {
	// Replicas is their number, and 0 means three. A cluster with fewer members has one on each.
	Replicas int
	// Members, if set, are the members to have one each. Otherwise the cluster chooses,
	// and moves them to keep its members even.
	Members []uint64
}

// GroupInfo is a group as it is now. It lists members by id, in order.
type GroupInfo struct {
	Name string
	// Kind is empty for the cluster's main service.
	Kind string
	// Leader is 0 if it has none.
	Leader uint64
	// Voters are those that stay. A member that is Joining copies the group's state, and does not vote yet.
	Voters, Joining, Leaving []uint64
	// Replicas is how many it should have.
	Replicas int
	// Pinned means that its placement names members.
	Pinned bool
	// Moving means that it is not yet on exactly the members that it should be on.
	Moving bool
}

// Groups lists the groups by name, without the default one.
func (a Admin) Groups(ctx context.Context) ([]GroupInfo, error) {
	groups, err := callAdmin(ctx, a.client, manage.Groups, rpc.None{})
	infos := make([]GroupInfo, len(groups))
	for i, group := range groups {
		infos[i] = GroupInfo(group)
	}
	return infos, err
}

// CreateGroup starts a group with a fresh service of a kind, or the main service if kind is empty.
// A name has up to 64 letters, digits, dots, dashes and underscores, and letter case does not count.
func (a Admin) CreateGroup(ctx context.Context, name, kind string, placement Placement) error {
	_, err := callAdmin(ctx, a.client, manage.CreateGroup, manage.GroupSpec{Name: name, Kind: kind, Placement: catalog.Placement(placement)})
	return err
}

// PlaceGroup moves a group while it runs.
func (a Admin) PlaceGroup(ctx context.Context, name string, placement Placement) error {
	_, err := callAdmin(ctx, a.client, manage.PlaceGroup, manage.GroupSpec{Name: name, Placement: catalog.Placement(placement)})
	if rpc.StatusOf(err) == http.StatusGone {
		return catalog.Missing(name)
	}
	return err
}

// DropGroup ends a group's sessions and erases its data, for good. If it returns
// an error it may yet drop that group, but never a later one of the same name.
func (a Admin) DropGroup(ctx context.Context, name string) error {
	id, err := callAdmin(ctx, a.client, manage.GroupID, manage.GroupSpec{Name: name})
	if id != 0 {
		_, err = callAdmin(ctx, a.client, manage.DropGroup, manage.GroupSpec{Name: name, ID: id})
	}
	if name, _ = catalog.CleanName(name); err == nil { // the cluster has checked it
		if session := a.client.family.find(name); session != nil {
			session.end(catalog.Missing(name), ErrOutcomeUnknown)
		}
	}
	return err
}

// AddMember lets a member join, once it is started at this address on an empty directory.
func (a Admin) AddMember(ctx context.Context, id uint64, address string) error {
	return a.changeMembers(ctx, manage.Change{Action: manage.Add, Member: id, Address: address})
}

// RemoveMember makes a member leave, once its groups have moved to others.
func (a Admin) RemoveMember(ctx context.Context, id uint64) error {
	err := a.changeMembers(ctx, manage.Change{Action: manage.Remove, Member: id})
	if rpc.StatusOf(err) == http.StatusGone {
		return nil
	}
	return err
}

func (a Admin) changeMembers(ctx context.Context, change manage.Change) error {
	_, err := callAdmin(ctx, a.client, rpc.Method[manage.Change, rpc.None](manage.MembersPath), change)
	return err
}

// callAdmin asks one member after another. Any of them passes a call on to the leader.
func callAdmin[In, Out any](ctx context.Context, c *Client, method rpc.Method[In, Out], in In) (out Out, err error) {
	caller, last := rpc.NewClient(c.options.TLS), errors.New("no member was asked")
	defer caller.Close()
	for turn := 0; ctx.Err() == nil; turn++ {
		addresses := c.finder.Addresses()
		attempt, cancel := context.WithTimeout(ctx, adminTimeout)
		out, err = manage.With(method, manage.ClusterQuery, c.ClusterID()).Call(attempt, caller, addresses[turn%len(addresses)], in)
		cancel()
		if status := rpc.StatusOf(err); err == nil || status != 0 && status != http.StatusServiceUnavailable {
			return out, err
		}
		if ctx.Err() == nil {
			last = err
			time.Sleep(adminPause)
		}
	}
	return out, fmt.Errorf("%w; last: %v", dial.Ended(ctx), last) //nolint:errorlint // the cause is for people only
}
