package catalog

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Versions are the service versions that a binary supports.
type Versions struct {
	Min uint32 `json:"min"`
	Max uint32 `json:"max"`
}

// Site is a member as the default group's leader sees it.
type Site struct {
	Member uint64
	// Host is its replica id in the default group, or 0 if it has yet to start.
	Host uint64
	// Stays means that it is neither leaving nor a standby, and Voter that it has joined.
	Stays, Voter bool
	Up           bool
	// Kinds are those of its binary, when last heard. It is nil if it never was.
	Kinds map[string]Versions
}

// Sites are all members.
type Sites []Site

// of is zero for a member that the cluster does not have.
func (sites Sites) of(member uint64) Site {
	if i := slices.IndexFunc(sites, func(s Site) bool { return s.Member == member }); i >= 0 {
		return sites[i]
	}
	return Site{}
}

// up reports whether a seat's own replica can be at work.
func (sites Sites) up(seat Seat) bool {
	site := sites.of(seat.Member)
	return site.Up && site.Host == Host(seat.Replica)
}

// open reports whether the member may be given groups, now or once it is up.
func (s Site) open() bool { return s.Stays && s.Voter }

func (s Site) runs(kind string) bool {
	_, known := s.Kinds[kind]
	return known
}

// takes reports whether a replica could start on the member now.
func (s Site) takes(g *Group) bool {
	return s.open() && s.Up && s.runs(g.Kind) && s.Kinds[g.Kind].Max >= g.ServiceVersion
}

// Capped returns the members as if none could run a kind beyond a version, or beyond
// what all can run if that is 0. So a new group is no step of an upgrade.
func (sites Sites) Capped(kind string, version uint32) Sites {
	common := Versions{Max: math.MaxUint32}
	for _, site := range sites {
		if versions, known := site.Kinds[kind]; known {
			common = Versions{max(common.Min, versions.Min), min(common.Max, versions.Max)}
		}
	}
	limit, capped := max(cmp.Or(version, common.Max), common.Min), slices.Clone(sites)
	for i, site := range capped {
		if versions, known := site.Kinds[kind]; known {
			capped[i].Kinds = maps.Clone(site.Kinds)
			capped[i].Kinds[kind] = Versions{versions.Min, min(versions.Max, limit)}
		}
	}
	return capped
}

// tally counts groups by member.
type tally map[uint64]int

func (c *Catalog) tallies() (replicas, leaders tally) {
	replicas, leaders = tally{}, tally{}
	for i := range c.Groups {
		leaders[c.Groups[i].Leader]++
		for _, member := range c.Groups[i].Wanted {
			replicas[member]++
		}
	}
	return replicas, leaders
}

// emptiestFirst orders the members by how many groups they have, with those that are down last.
func (sites Sites) emptiestFirst(count tally) Sites {
	down := func(s Site) int {
		if s.Up {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(slices.Values(sites), func(a, b Site) int {
		return cmp.Or(down(a)-down(b), count[a.Member]-count[b.Member], cmp.Compare(a.Member, b.Member))
	})
}
