// Package catalog says which groups a cluster has beyond the default one, and where
// their replicas are. It has no clock, disk or socket.
//
// The catalog changes through the default group's log. That group's leader decides
// where replicas should be ([Catalog.Plan]). Each group's own leader makes its Raft
// membership match ([Group.Steps]), and has what it did recorded ([Catalog.Record]).
// Each member runs the replicas that the catalog seats on it, and erases the rest.
//
// Nothing else is remembered, so any leader carries on after a crash. A seat only
// moves forward, from joining to voter to leaving to gone, and its replica id is never
// used again. So whoever acts on an old catalog can only repeat a step, or try one
// that Raft refuses.
package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// DefaultName and DefaultID are those of the group that every member has.
	DefaultName = "default"
	DefaultID   = 1

	// MaxGroups bounds a catalog. Idle groups still send heartbeats, and at twice
	// this, three members that share two cores cannot keep their leaders.
	MaxGroups = 512
	// Lanes is how many groups of a member can run their services at once. Those with
	// ids that are equal modulo Lanes take turns. The default group has its lane to itself.
	Lanes = 32

	defaultReplicas = 3
	hostBits        = 32
)

// Host returns the member that has a replica, by that member's replica id in the default group.
func Host(replicaID uint64) uint64 { return replicaID & (1<<hostBits - 1) }

// Catalog is read-only. Its changes return the next version, or the same one if it already says so.
type Catalog struct {
	Version uint64 `json:"version"`
	LastID  uint64 `json:"lastId"`
	// Groups are in name order.
	Groups []Group `json:"groups"`
}

// Group is one Raft log with its own service.
type Group struct {
	// ID is Raft's, and is never used again.
	ID   uint64 `json:"id"`
	Name string `json:"name"`
	// Kind names its service. It is empty for the cluster's main one.
	Kind string `json:"kind,omitempty"`
	// The log began with these replicas and this version, and from a backup if Restored.
	Founders       []uint64 `json:"founders"`
	ServiceVersion uint32   `json:"serviceVersion"`
	Restored       bool     `json:"restored,omitempty"`

	// Replicas is how many it should have. Pinned means that someone chose their members.
	Replicas int  `json:"replicas"`
	Pinned   bool `json:"pinned,omitempty"`
	// Wanted are the members that it should be on, in order, and Leader the one that should lead.
	Wanted []uint64 `json:"wanted"`
	Leader uint64   `json:"leader"`
	Seats  []Seat   `json:"seats"`
}

// Seat is one replica of a group.
type Seat struct {
	Member uint64 `json:"member"`
	// Replica is its id in Raft: its [Host], below the version of the catalog that seated it.
	Replica uint64 `json:"replica"`
	Voter   bool   `json:"voter,omitempty"`
	Leaving bool   `json:"leaving,omitempty"`
}

// Stays reports whether it is a voter that is not leaving.
func (s Seat) Stays() bool { return s.Voter && !s.Leaving }

var nameForm = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// CleanName returns the plain form of the name of a group or a kind, as someone typed it.
func CleanName(typed string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(typed))
	if !nameForm.MatchString(name) {
		return "", fmt.Errorf("%.70q is not a name: use up to 64 letters, digits, dots, dashes and underscores, beginning with a letter or a digit", typed)
	}
	return name, nil
}

func (c *Catalog) search(name string) (at int, found bool) {
	return slices.BinarySearchFunc(c.Groups, name, func(g Group, name string) int { return strings.Compare(g.Name, name) })
}

// Find returns the group with this name, or nil.
func (c *Catalog) Find(name string) *Group {
	if at, found := c.search(name); found {
		return &c.Groups[at]
	}
	return nil
}

// Seats reports whether any group has a replica on a host.
func (c *Catalog) Seats(host uint64) bool {
	return slices.ContainsFunc(c.Groups, func(g Group) bool {
		_, seated := g.SeatOn(host)
		return seated
	})
}

// SeatOn returns the group's seat on a host.
func (g *Group) SeatOn(host uint64) (Seat, bool) {
	if i := slices.IndexFunc(g.Seats, func(s Seat) bool { return Host(s.Replica) == host }); i >= 0 {
		return g.Seats[i], true
	}
	return Seat{}, false
}

// Moving reports whether the group is not yet on exactly the members that it should be on.
func (g *Group) Moving() bool {
	return len(g.Seats) != len(g.Wanted) || slices.ContainsFunc(g.Seats, func(s Seat) bool { return !s.Stays() || !g.wants(s.Member) })
}

// Lost returns the members whose replicas are gone for good, if the other voters are too few for a majority.
func (g *Group) Lost(exists func(host uint64) bool) (members []uint64) {
	voters := 0
	for _, seat := range g.Seats {
		if seat.Voter {
			if voters++; !exists(Host(seat.Replica)) {
				members = append(members, seat.Member)
			}
		}
	}
	if voters-len(members) > voters/2 {
		return nil
	}
	return members
}

func (g *Group) wants(member uint64) bool { return slices.Contains(g.Wanted, member) }

// next returns a copy to change.
func (c *Catalog) next() *Catalog {
	next := &Catalog{Version: c.Version + 1, LastID: c.LastID, Groups: slices.Clone(c.Groups)}
	for i := range next.Groups {
		g := &next.Groups[i]
		g.Wanted, g.Seats = slices.Clone(g.Wanted), slices.Clone(g.Seats)
	}
	return next
}
