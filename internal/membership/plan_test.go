package membership_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/seeded"
)

// world is a model of Raft's membership and the members' directories.
type world struct {
	t       *rapid.T
	roster  *membership.Roster
	votes   map[uint64]bool
	removed map[uint64]bool
	dirs    map[uint64]string // incarnations by member
	lives   int
}

func (w *world) see(m membership.Member) membership.Sight {
	if w.dirs[m.ID] == "" {
		w.wipe(m.ID) // the operator starts it
	}
	return membership.Sight{Address: m.Address, Incarnation: w.dirs[m.ID], Empty: w.dirs[m.ID] != m.Incarnation}
}

func (w *world) wipe(id uint64) {
	w.lives++
	w.dirs[id] = fmt.Sprint("life", w.lives)
}

func (w *world) up(m membership.Member) bool { return w.see(m).Up(m) }

func (w *world) hasMajority() bool {
	voters, live := 0, 0
	for replica, votes := range w.votes {
		if m, listed := w.roster.ByReplica(replica); votes {
			if voters++; listed && w.up(m) {
				live++
			}
		}
	}
	return live > voters/2
}

func (w *world) step() bool {
	steps := w.roster.Plan(w.votes, w.see)
	if len(steps) == 0 {
		return false
	}
	switch step := rapid.SampledFrom(steps).Draw(w.t, "step"); {
	case step.Roster != nil:
		w.roster = step.Roster
	case w.removed[step.Add+step.Promote]:
		w.t.Fatalf("%+v brings a removed replica back", step)
	case step.Remove != 0:
		delete(w.votes, step.Remove)
		w.removed[step.Remove] = true
	default:
		w.votes[step.Add+step.Promote] = step.Promote != 0
	}
	if !w.hasMajority() {
		w.t.Fatalf("the majority is lost: %v, %v", w.roster, w.votes)
	}
	return true
}

func (w *world) operate() {
	id, other := rapid.Uint64Range(1, 6).Draw(w.t, "id"), rapid.Uint64Range(1, 6).Draw(w.t, "other")
	var next *membership.Roster
	switch rapid.IntRange(0, 3).Draw(w.t, "action") {
	case 0:
		next, _ = w.roster.Add(id, fmt.Sprint("host", id), other == 1)
	case 1:
		next, _ = w.roster.Remove(id, w.up)
	case 2:
		next, _ = w.roster.Replace(other, id, fmt.Sprint("host", id))
	default:
		kept := w.dirs[id]
		if w.wipe(id); !w.hasMajority() {
			w.dirs[id] = kept
		}
	}
	if next != nil {
		w.roster = next
	}
}

func TestAnyMixOfChangesKeepsTheMajorityAndEnds(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		founders := []membership.Founder{{Member: 1, Replica: 1, Incarnation: "a"}, {Member: 2, Replica: 2, Incarnation: "b"}, {Member: 3, Replica: 3, Incarnation: "c"}}
		w := &world{
			t: t, roster: membership.FirstRoster(&membership.Founding{Founders: founders}, map[uint64]string{1: "host1", 2: "host2", 3: "host3"}),
			votes: map[uint64]bool{1: true, 2: true, 3: true}, removed: map[uint64]bool{}, dirs: map[uint64]string{1: "a", 2: "b", 3: "c"},
		}
		for range 40 {
			if rapid.Bool().Draw(t, "operator") || !w.step() {
				w.operate()
			}
		}
		for steps := 0; w.step(); steps++ {
			if steps > 100 {
				t.Fatalf("it does not end: %v", w.roster)
			}
		}
		for _, m := range w.roster.Members {
			if votes, inRaft := w.votes[m.Replica]; !inRaft || !w.up(m) || votes == m.Standby || m.Replaces != 0 || m.Leaving && w.roster.Voters() > 1 && !votes {
				t.Fatalf("it ends with %+v in %v", m, w.roster)
			}
		}
	})
}
