// Package manage is the part of the admin API that changes a cluster's members and
// groups. It is apart so that the client can use it without linking any of a node.
package manage

import (
	"net/url"
	"slices"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/rpc"
)

// The default group's leader answers these. A change returns once the catalog has it.
const (
	Groups      rpc.Method[rpc.None, []Group]   = "/lockstep/admin/groups"
	CreateGroup rpc.Method[GroupSpec, rpc.None] = "/lockstep/admin/groups/create"
	// GroupID is 0 for a name that no group has.
	GroupID rpc.Method[GroupSpec, uint64] = "/lockstep/admin/groups/id"
	// PlaceGroup does not read the kind, and DropGroup reads only the name and the id.
	PlaceGroup rpc.Method[GroupSpec, rpc.None] = "/lockstep/admin/groups/place"
	DropGroup  rpc.Method[GroupSpec, rpc.None] = "/lockstep/admin/groups/drop"
)

// MembersPath takes a [Change].
const MembersPath = "/lockstep/admin/members"

// Any admin call may have these in its query.
const (
	// GroupQuery names the group that the call is about, if not the default one.
	GroupQuery = "group"
	// ClusterQuery makes any other cluster refuse the call.
	ClusterQuery = "cluster"
)

// With returns a method whose calls have a query. An empty value adds none.
func With[In, Out any](method rpc.Method[In, Out], key, value string) rpc.Method[In, Out] {
	if value == "" {
		return method
	}
	return method + rpc.Method[In, Out]("?"+key+"="+url.QueryEscape(value))
}

// GroupSpec is what someone asks of a group.
type GroupSpec struct {
	Name string `json:"name"`
	// ID, if set, keeps a drop that arrives late from erasing a newer group of the same name.
	ID uint64 `json:"id,omitempty"`
	// Kind is empty for the cluster's main service.
	Kind string `json:"kind,omitempty"`

	catalog.Placement
}

// Group is a group as it is now. It lists members by id, in order.
type Group struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	// Leader is 0 if it has none.
	Leader uint64 `json:"leader"`
	// Voters are those that stay. A member that is Joining copies the group's state, and does not vote yet.
	Voters  []uint64 `json:"voters"`
	Joining []uint64 `json:"joining"`
	Leaving []uint64 `json:"leaving"`
	// Replicas is how many it should have, and Pinned says that someone chose their members.
	Replicas int  `json:"replicas"`
	Pinned   bool `json:"pinned"`
	// Moving means that it is not yet on exactly the members that it should be on.
	Moving bool `json:"moving"`
}

// GroupOf describes an entry of the catalog.
func GroupOf(spec *catalog.Group, leader uint64) Group {
	members := func(holds func(catalog.Seat) bool) []uint64 {
		ids := []uint64{}
		for _, seat := range spec.Seats {
			if holds(seat) {
				ids = append(ids, seat.Member)
			}
		}
		slices.Sort(ids)
		return ids
	}
	return Group{
		Name: spec.Name, Kind: spec.Kind, Leader: leader, Replicas: spec.Replicas, Pinned: spec.Pinned, Moving: spec.Moving(),
		Voters:  members(catalog.Seat.Stays),
		Joining: members(func(s catalog.Seat) bool { return !s.Voter && !s.Leaving }),
		Leaving: members(func(s catalog.Seat) bool { return s.Leaving }),
	}
}

// Action is a kind of [Change].
type Action string

// The actions, and the fields that they use besides Member.
const (
	Add     Action = "add" // Address, Standby
	Remove  Action = "remove"
	Replace Action = "replace" // Address; Old is the member that leaves
	Move    Action = "move"    // Address
)

// Change is a change to the roster.
type Change struct {
	Action  Action `json:"action"`
	Member  uint64 `json:"member"`
	Address string `json:"address,omitempty"`
	Standby bool   `json:"standby,omitempty"`
	Old     uint64 `json:"old,omitempty"`
}
