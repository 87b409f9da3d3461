package catalog

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/seeded"
)

// raftModel is a group's membership, with Raft's rules for changing it.
type raftModel struct {
	votes   map[uint64]bool
	removed map[uint64]struct{}
}

// world is a cluster in which each group's leader may act on any catalog there has been.
type world struct {
	t        *rapid.T
	history  []*Catalog
	sites    Sites
	lastHost uint64
	rafts    map[uint64]*raftModel
}

func newWorld(t *rapid.T, members int) *world {
	w := &world{t: t, history: []*Catalog{{}}, rafts: map[uint64]*raftModel{}}
	for range members {
		w.join()
	}
	return w
}

func (w *world) now() *Catalog { return w.history[len(w.history)-1] }

func (w *world) join() {
	w.lastHost++
	w.sites = append(w.sites, Site{Member: w.lastHost, Host: w.lastHost, Stays: true, Voter: true, Up: true, Kinds: map[string]Versions{"": {1, 1}}})
}

func (w *world) commit(next *Catalog, err error) {
	if err != nil || next == w.now() {
		return
	}
	w.history = append(w.history, next)
	for _, g := range next.Groups {
		if w.rafts[g.ID] == nil {
			w.rafts[g.ID] = &raftModel{votes: map[uint64]bool{}, removed: map[uint64]struct{}{}}
			for _, founder := range g.Founders {
				w.rafts[g.ID].votes[founder] = true
			}
		}
	}
}

func (w *world) hostUp(replica uint64) bool {
	return slices.ContainsFunc(w.sites, func(s Site) bool { return s.Up && s.Host == Host(replica) })
}

func (w *world) hasMajority(raft *raftModel) bool {
	voters, up := 0, 0
	for replica, voter := range raft.votes {
		if voter {
			if voters++; w.hostUp(replica) {
				up++
			}
		}
	}
	return up > voters/2
}

// step has a group's leader take one step, and reports whether there was one.
func (w *world) step(g *Group) bool {
	raft := w.rafts[g.ID]
	steps := g.Steps(raft.votes, raft.removed, w.sites.up)
	if len(steps) == 0 || !w.hasMajority(raft) {
		return false
	}
	switch step := steps[0]; {
	case step.Record != nil:
		w.commit(w.now().Record(*step.Record), nil)
	case step.Add != 0:
		raft.votes[step.Add] = false
	case step.Promote != 0:
		raft.votes[step.Promote] = true
	default:
		delete(raft.votes, step.Remove)
		raft.removed[step.Remove] = struct{}{}
	}
	if !w.hasMajority(raft) {
		w.t.Fatalf("%+v cost %s its majority: %v", steps[0], g.Name, raft.votes)
	}
	return true
}

// check fails if a member would erase a replica that Raft still counts on, or run two of one group.
func (w *world) check() {
	for _, g := range w.now().Groups {
		hosts := map[uint64]uint64{}
		for _, seat := range g.Seats {
			hosts[Host(seat.Replica)] = seat.Replica
		}
		for replica := range w.rafts[g.ID].votes {
			if hosts[Host(replica)] != replica || len(hosts) != len(g.Seats) {
				w.t.Fatalf("Raft has %v, and the seats are %+v", w.rafts[g.ID].votes, g.Seats)
			}
		}
	}
}

func (w *world) settle() {
	for rounds, busy := 0, true; busy; rounds++ {
		before := w.now()
		w.commit(before.Plan(w.sites), nil)
		busy = false
		for _, g := range w.now().Groups {
			busy = w.step(&g) || busy
		}
		if busy = busy || w.now() != before; rounds > 1000 {
			w.t.Fatalf("it does not come to rest: %+v", w.now().Groups)
		}
	}
	w.check()
}

func (w *world) actions() map[string]func(*rapid.T) {
	name := func(t *rapid.T) string { return fmt.Sprint("g", rapid.IntRange(0, 11).Draw(t, "group")) }
	site := func(t *rapid.T) *Site { return &w.sites[rapid.IntRange(0, len(w.sites)-1).Draw(t, "site")] }
	placement := func(t *rapid.T) Placement {
		if rapid.Bool().Draw(t, "pinned") {
			return Placement{Members: []uint64{site(t).Member, site(t).Member}}
		}
		return Placement{Replicas: rapid.IntRange(0, 4).Draw(t, "replicas")}
	}
	step := func(t *rapid.T) {
		old := w.history[len(w.history)-1-rapid.IntRange(0, len(w.history)-1).Draw(t, "age")]
		for _, g := range old.Groups {
			w.step(&g)
		}
	}
	return map[string]func(*rapid.T){
		"":       func(*rapid.T) { w.check() },
		"create": func(t *rapid.T) { w.commit(w.now().Create(name(t), "", placement(t), w.sites)) },
		"place":  func(t *rapid.T) { w.commit(w.now().Place(name(t), placement(t), w.sites)) },
		"drop":   func(t *rapid.T) { w.commit(w.now().Drop(name(t))) },
		"plan":   func(*rapid.T) { w.commit(w.now().Plan(w.sites), nil) },
		"step":   step, "step again": step, "step more": step,
		"join": func(*rapid.T) { w.join() },
		"flip": func(t *rapid.T) { s := site(t); s.Up = !s.Up },
		"leave": func(t *rapid.T) {
			if s := site(t); s.Member != 1 {
				s.Stays = false
			}
		},
	}
}

func TestLeadersOnAnyOldCatalogLoseNoReplicaAndAllComesToRestAsAsked(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w := newWorld(t, 3)
		for range 3 {
			t.Repeat(w.actions())
		}
		staying := 0
		for i := range w.sites {
			if w.sites[i].Up = true; w.sites[i].Stays {
				staying++
			}
		}
		w.settle()
		for _, g := range w.now().Groups {
			leaves := slices.ContainsFunc(g.Wanted, func(member uint64) bool { return !w.sites.of(member).Stays })
			if g.Moving() || leaves || len(g.Seats) != min(g.Replicas, staying) || len(w.rafts[g.ID].votes) != len(g.Seats) || !g.wants(g.Leader) {
				t.Fatalf("with %d members, it came to rest as %+v", staying, g)
			}
		}
	})
}

func TestGroupsAndLeadersSpreadEvenlyAndAFewMoveAtOnce(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		w := newWorld(t, rapid.IntRange(1, 5).Draw(t, "members"))
		for i := range rapid.IntRange(1, 70).Draw(t, "groups") {
			w.commit(w.now().Create(fmt.Sprint("g", i), "", Placement{}, w.sites))
		}
		for range rapid.IntRange(0, 3).Draw(t, "joiners") {
			w.join()
		}
		first := planner{Catalog: w.now().Plan(w.sites), sites: w.sites}
		if copying := first.count(first.copying); copying > maxMoves {
			t.Fatalf("%d groups copy at once", copying)
		}
		w.settle()
		replicas, leaders := w.now().tallies()
		lanes := tally{}
		for _, g := range w.now().Groups {
			lanes[g.ID%Lanes]++
		}
		gap := func(count tally) int {
			for _, site := range w.sites {
				count[site.Member] += 0
			}
			all := slices.Collect(maps.Values(count))
			return slices.Max(all) - slices.Min(all)
		}
		// A leader can pass only to a member of its own group, which can leave a gap of two.
		if gap(replicas) > 1 || gap(leaders) > 2 || lanes[DefaultID] > 0 || slices.Max(slices.Collect(maps.Values(lanes))) > 3 {
			t.Fatalf("the replicas are %v, the leaders %v and the lanes %v", replicas, leaders, lanes)
		}
	})
}

func TestTheLimitOfGroupsIsRefusedByName(t *testing.T) {
	full := &Catalog{Groups: make([]Group, MaxGroups)}
	_, err := full.Create("one-more", "", Placement{}, nil)
	if want := "the cluster has its limit of 512 groups: drop one first"; err == nil || err.Error() != want {
		t.Fatal(err)
	}
}
