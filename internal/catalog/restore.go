package catalog

import (
	"errors"
	"fmt"
	"slices"
)

// Outline is what a backup keeps of a group's entry: all that holds on other members too.
type Outline struct {
	ID             uint64 `json:"id"`
	Name           string `json:"name"`
	Kind           string `json:"kind,omitempty"`
	ServiceVersion uint32 `json:"serviceVersion"`

	Placement
}

// Default is the outline of the default group.
func Default() Outline { return Outline{ID: DefaultID, Name: DefaultName} }

// Outline has members only if the group is pinned.
func (g *Group) Outline() Outline {
	o := Outline{ID: g.ID, Name: g.Name, Kind: g.Kind, ServiceVersion: g.ServiceVersion, Replicas: g.Replicas}
	if g.Pinned {
		o.Members = g.Wanted
	}
	return o
}

// Outlines returns the default group's, and then the others in name order.
func (c *Catalog) Outlines() []Outline {
	outlines := []Outline{Default()}
	for i := range c.Groups {
		outlines = append(outlines, c.Groups[i].Outline())
	}
	return outlines
}

// Named says which group an error is about, unless that is the default one.
func (o Outline) Named(err error) error {
	if err == nil || o.ID == DefaultID {
		return err
	}
	return fmt.Errorf("group %s: %w", o.Name, err)
}

// CheckOutlines refuses groups, beyond the default one, that no catalog could have listed.
func CheckOutlines(groups []Outline) error {
	if len(groups) > MaxGroups {
		return fmt.Errorf("%d groups are past the limit of %d", len(groups), MaxGroups)
	}
	used := map[uint64]bool{0: true, DefaultID: true}
	for i, g := range groups {
		switch {
		case !nameForm.MatchString(g.Name) || g.Name == DefaultName || i > 0 && g.Name <= groups[i-1].Name:
			return fmt.Errorf("the name %.70q is wrong, or out of order", g.Name)
		case used[g.ID] || g.Replicas < 1 || g.Replicas > maxReplicas || len(g.Members) > g.Replicas:
			return g.Named(errors.New("its id or its placement is impossible"))
		}
		used[g.ID] = true
	}
	return nil
}

// Restore returns the first catalog of a cluster that is founded on a backup's groups.
// It reads only the founders' Member and Host, so that each of them derives the same.
// A group stays pinned if any of its members is a founder.
func Restore(groups []Outline, founders Sites) *Catalog {
	c := &Catalog{Version: 1}
	replicas, leaders := tally{}, tally{}
	for _, o := range groups {
		g := Group{ID: o.ID, Name: o.Name, Kind: o.Kind, ServiceVersion: o.ServiceVersion, Restored: true, Replicas: o.Replicas}
		for _, site := range founders {
			if slices.Contains(o.Members, site.Member) {
				g.want(site.Member)
				g.Pinned = true
				replicas[site.Member]++
			}
		}
		c.Groups, c.LastID = append(c.Groups, g), max(c.LastID, g.ID)
	}
	for i := range c.Groups {
		g := &c.Groups[i]
		for _, site := range founders.emptiestFirst(replicas) {
			if len(g.Wanted) < g.Replicas && !g.wants(site.Member) {
				g.want(site.Member)
				replicas[site.Member]++
			}
		}
		for _, member := range g.Wanted {
			g.seatFounder(c.Version, founders.of(member))
		}
		g.Leader = g.leastLeading(leaders)
		leaders[g.Leader]++
	}
	return c
}

func (g *Group) seatFounder(version uint64, site Site) {
	seat := newSeat(version, site)
	seat.Voter = true
	g.Seats, g.Founders = append(g.Seats, seat), append(g.Founders, seat.Replica)
}
