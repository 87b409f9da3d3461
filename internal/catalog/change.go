package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// maxReplicas is as many members as a cluster can have.
const maxReplicas = 32

var (
	// ErrNoGroup means that the catalog has no group of that name.
	ErrNoGroup = errors.New("the cluster has no such group")
	// ErrTooFewUp means that the same change may work once more members are up.
	ErrTooFewUp = errors.New("too few of its members are up")

	errDefault = errors.New("the default group is on every member, for the cluster's whole life: name another")
)

// Missing returns the [ErrNoGroup] for a name.
func Missing(name string) error { return fmt.Errorf("%w: %q", ErrNoGroup, name) }

// Placement says where a group should be. With no Members the cluster chooses.
type Placement struct {
	// Replicas is 0 for three, or for as many as Members.
	Replicas int      `json:"replicas,omitempty"`
	Members  []uint64 `json:"members,omitempty"`
}

func (p Placement) checked(kind string, sites Sites) (Placement, error) {
	p.Members = slices.Compact(slices.Sorted(slices.Values(p.Members)))
	p.Replicas = cmp.Or(p.Replicas, len(p.Members), defaultReplicas)
	if p.Replicas < 1 || p.Replicas > maxReplicas {
		return p, fmt.Errorf("%d replicas are out of range: choose from 1 to %d", p.Replicas, maxReplicas)
	}
	if len(p.Members) > 0 && len(p.Members) != p.Replicas {
		return p, fmt.Errorf("%d replicas do not fit the members %v: give a number or members, not both", p.Replicas, p.Members)
	}
	for _, member := range p.Members {
		switch site := sites.of(member); {
		case site.Member == 0:
			return p, fmt.Errorf("there is no member %d", member)
		case !site.Stays:
			return p, fmt.Errorf("member %d is leaving or a standby, so it takes no group: choose a voter", member)
		case !site.Voter:
			return p, fmt.Errorf("member %d is still joining, so it takes no group yet: start it, and wait until it votes", member)
		case site.Kinds != nil && !site.runs(kind):
			return p, fmt.Errorf("the binary of member %d has no kind %q: restart it with one that has", member, kind)
		}
	}
	return p, nil
}

func (g *Group) placedAs(p Placement) bool {
	return g.Replicas == p.Replicas && g.Pinned == (len(p.Members) > 0) && (!g.Pinned || slices.Equal(g.Wanted, p.Members))
}

func (g *Group) describe() string {
	what := "of the main service"
	if g.Kind != "" {
		what = "of the kind " + g.Kind
	}
	if g.Pinned {
		return fmt.Sprintf("%s and pinned to the members %v", what, g.Wanted)
	}
	return fmt.Sprintf("%s and with any %d replicas", what, g.Replicas)
}

// Create adds a group. The name and the kind are clean.
func (c *Catalog) Create(name, kind string, placement Placement, sites Sites) (*Catalog, error) {
	placement, err := placement.checked(kind, sites)
	at, exists := c.search(name)
	switch {
	case name == DefaultName:
		return nil, errDefault
	case err != nil:
		return nil, err
	case exists && c.Groups[at].Kind == kind && c.Groups[at].placedAs(placement):
		return c, nil
	case exists:
		return nil, fmt.Errorf("the group %q exists, %s: move it, drop it, or choose another name", name, c.Groups[at].describe())
	case len(c.Groups) >= MaxGroups:
		return nil, fmt.Errorf("the cluster has its limit of %d groups: drop one first", MaxGroups)
	}
	next := c.next()
	g := Group{ID: next.newID(), Name: name, Kind: kind, Replicas: placement.Replicas, Pinned: len(placement.Members) > 0, Wanted: placement.Members}
	replicas, leaders := c.tallies()
	for _, site := range sites.emptiestFirst(replicas) {
		if len(g.Wanted) < g.Replicas && site.open() && (site.Kinds == nil || site.runs(kind)) {
			g.want(site.Member)
		}
	}
	if err := g.found(next.Version, sites); err != nil {
		return nil, fmt.Errorf("cannot create the group %q: %w", name, err)
	}
	g.Leader = g.leastLeading(leaders)
	next.Groups = slices.Insert(next.Groups, at, g)
	return next, nil
}

// newID returns an id in the lane that has the fewest groups.
func (c *Catalog) newID() uint64 {
	var used [Lanes]int
	used[DefaultID%Lanes] = math.MaxInt
	for i := range c.Groups {
		used[c.Groups[i].ID%Lanes]++
	}
	for c.LastID++; used[c.LastID%Lanes] > slices.Min(used[:]); {
		c.LastID++
	}
	return c.LastID
}

// found seats the first replicas, and picks the highest version that all can run.
func (g *Group) found(version uint64, sites Sites) error {
	common, up := Versions{Max: math.MaxUint32}, 0
	for _, member := range g.Wanted {
		site := sites.of(member)
		g.seatFounder(version, site)
		if versions, known := site.Kinds[g.Kind]; known {
			common = Versions{max(common.Min, versions.Min), min(common.Max, versions.Max)}
		}
		if site.takes(g) {
			up++
		}
	}
	switch g.ServiceVersion = common.Max; {
	case !slices.ContainsFunc(sites, func(s Site) bool { return s.runs(g.Kind) }):
		return fmt.Errorf("no member's binary has the kind %q%s", g.Kind, otherKinds(sites))
	case up <= len(g.Wanted)/2:
		return ErrTooFewUp
	case common.Min > common.Max:
		return fmt.Errorf("one member needs service version %d, and another supports only up to %d", common.Min, common.Max)
	default:
		return nil
	}
}

func otherKinds(sites Sites) string {
	kinds := map[string]Versions{}
	for _, site := range sites {
		maps.Copy(kinds, site.Kinds)
	}
	if delete(kinds, ""); len(kinds) == 0 {
		return ": leave the kind out, for the main service"
	}
	return fmt.Sprintf(": choose from %v, or none for the main service", slices.Sorted(maps.Keys(kinds)))
}

func newSeat(version uint64, site Site) Seat {
	return Seat{Member: site.Member, Replica: version<<hostBits | site.Host}
}

// Place changes where a group should be. [Catalog.Plan] then moves it.
func (c *Catalog) Place(name string, placement Placement, sites Sites) (*Catalog, error) {
	old := c.Find(name)
	if name == DefaultName {
		return nil, errDefault
	} else if old == nil {
		return nil, Missing(name)
	}
	placement, err := placement.checked(old.Kind, sites)
	if err != nil || old.placedAs(placement) {
		return c, err
	}
	next := c.next()
	g := next.Find(name)
	if g.Replicas, g.Pinned = placement.Replicas, len(placement.Members) > 0; g.Pinned {
		g.Wanted = placement.Members
	}
	return next.Plan(sites), nil
}

// Drop removes a group, and so all its data.
func (c *Catalog) Drop(name string) (*Catalog, error) {
	at, exists := c.search(name)
	if name == DefaultName {
		return nil, errDefault
	} else if !exists {
		return c, nil
	}
	next := c.next()
	next.Groups = slices.Delete(next.Groups, at, at+1)
	return next, nil
}

// Fact is something that a group's Raft log has committed, and that stays true.
type Fact struct {
	Group   string `json:"group"`
	Replica uint64 `json:"replica"`
	// Removed means that the replica is out for good, and otherwise it has been promoted.
	Removed bool `json:"removed,omitempty"`
}

// Record takes in a fact.
func (c *Catalog) Record(fact Fact) *Catalog {
	g := c.Find(fact.Group)
	if g == nil {
		return c
	}
	at := slices.IndexFunc(g.Seats, func(s Seat) bool { return s.Replica == fact.Replica })
	if at < 0 || !fact.Removed && g.Seats[at].Voter {
		return c
	}
	next := c.next()
	if g = next.Find(fact.Group); fact.Removed {
		g.Seats = slices.Delete(g.Seats, at, at+1)
	} else {
		g.Seats[at].Voter = true
	}
	return next
}
