package catalog

import "slices"

// maxMoves is how many groups copy their state at once, which leaves room for their work.
const maxMoves = 8

// Plan returns the catalog with every step taken that is due: groups leave members
// that are going and fill up to their size, replicas and leaders are spread evenly,
// and seats are added and given up to match. A member that is merely down keeps its groups.
func (c *Catalog) Plan(sites Sites) *Catalog {
	p := planner{Catalog: c.next(), sites: sites}
	p.replicas, _ = c.tallies()
	for i := range p.Groups {
		p.resize(&p.Groups[i])
	}
	for p.count(p.advancing) < maxMoves && p.moveOne() {
	}
	p.joining = p.count(p.copying)
	for i := range p.Groups {
		p.seat(&p.Groups[i])
	}
	p.spreadLeaders()
	if slices.EqualFunc(c.Groups, p.Groups, func(a, b Group) bool {
		return a.Leader == b.Leader && slices.Equal(a.Wanted, b.Wanted) && slices.Equal(a.Seats, b.Seats)
	}) {
		return c
	}
	return p.Catalog
}

type planner struct {
	*Catalog

	sites    Sites
	replicas tally
	joining  int
}

func (p *planner) count(holds func(*Group) bool) (count int) {
	for i := range p.Groups {
		if holds(&p.Groups[i]) {
			count++
		}
	}
	return count
}

// working reports whether a majority of a group's voters is up. One without cannot
// move, and must not use up the turns of those that can.
func (p *planner) working(g *Group) bool {
	voters, up := 0, 0
	for _, seat := range g.Seats {
		if seat.Voter {
			if voters++; p.sites.up(seat) {
				up++
			}
		}
	}
	return up > voters/2
}

func (p *planner) advancing(g *Group) bool { return g.Moving() && p.working(g) && p.allUp(g) }

func (p *planner) allUp(g *Group) bool {
	return !slices.ContainsFunc(g.Wanted, func(member uint64) bool { return !p.sites.of(member).Up })
}

func (p *planner) copying(g *Group) bool {
	return slices.ContainsFunc(g.Seats, func(s Seat) bool { return !s.Voter && !s.Leaving && p.sites.up(s) }) && p.working(g)
}

func (g *Group) want(member uint64) {
	at, _ := slices.BinarySearch(g.Wanted, member)
	g.Wanted = slices.Insert(g.Wanted, at, member)
}

func (p *planner) add(g *Group, member uint64) {
	g.want(member)
	p.replicas[member]++
}

func (p *planner) remove(g *Group, member uint64) {
	g.Wanted = slices.DeleteFunc(g.Wanted, func(wanted uint64) bool { return wanted == member })
	p.replicas[member]--
}

// resize gives a group its number of members that stay, or as near as there are. It never leaves none.
func (p *planner) resize(g *Group) {
	going := slices.DeleteFunc(slices.Clone(g.Wanted), func(member uint64) bool { return p.sites.of(member).Stays })
	if len(going) == 0 && len(g.Wanted) == g.Replicas {
		return
	}
	order := p.sites.emptiestFirst(p.replicas)
	for _, site := range order {
		if len(g.Wanted)-len(going) < g.Replicas && site.takes(g) && !g.wants(site.Member) {
			p.add(g, site.Member)
		}
	}
	if len(g.Wanted) == len(going) {
		return
	}
	for _, member := range going {
		p.remove(g, member)
	}
	for _, site := range slices.Backward(order) {
		if len(g.Wanted) > g.Replicas && g.wants(site.Member) {
			p.remove(g, site.Member)
		}
	}
}

// moveOne moves a group from a member to one that has at least two fewer, if it can.
func (p *planner) moveOne() bool {
	order := p.sites.emptiestFirst(p.replicas)
	for _, to := range order {
		for _, from := range slices.Backward(order) {
			if !to.Up || !to.open() || p.replicas[from.Member]-p.replicas[to.Member] < 2 {
				continue
			}
			for i := range p.Groups {
				if g := &p.Groups[i]; !g.Pinned && g.wants(from.Member) && !g.wants(to.Member) && to.takes(g) && !g.Moving() && p.allUp(g) {
					p.remove(g, from.Member)
					p.add(g, to.Member)
					return true
				}
			}
		}
	}
	return false
}

// seat adds the replicas that a group lacks. A voter is given up only once all that are wanted vote.
func (p *planner) seat(g *Group) {
	for i, seat := range g.Seats {
		if wiped := p.sites.of(seat.Member).Host != Host(seat.Replica); wiped || !seat.Voter && !g.wants(seat.Member) {
			g.Seats[i].Leaving = true
		}
	}
	complete := true
	for _, member := range g.Wanted {
		site := p.sites.of(member)
		seat, seated := g.SeatOn(site.Host)
		complete = complete && seat.Stays()
		if !seated && site.takes(g) && p.joining < maxMoves && p.working(g) {
			g.Seats = append(g.Seats, newSeat(p.Version, site))
			p.joining++
		}
	}
	for i, seat := range g.Seats {
		if complete && !g.wants(seat.Member) {
			g.Seats[i].Leaving = true
		}
	}
}

func (p *planner) spreadLeaders() {
	_, leaders := p.tallies()
	for changed := true; changed; {
		changed = false
		for i := range p.Groups {
			g := &p.Groups[i]
			if best := g.leastLeading(leaders); !g.wants(g.Leader) || leaders[g.Leader]-leaders[best] >= 2 {
				leaders[g.Leader]--
				leaders[best]++
				g.Leader, changed = best, true
			}
		}
	}
}

func (g *Group) leastLeading(leaders tally) uint64 {
	return slices.MinFunc(g.Wanted, func(a, b uint64) int { return leaders[a] - leaders[b] })
}
