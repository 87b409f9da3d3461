package faultrun

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/faultrun/ledger"
)

// lanes of faults run side by side, so that each fault meets the others.
const lanes = 2

// plan is all that a seed decides in advance. Whom a fault strikes depends on who leads by then.
type plan struct {
	settings settings
	lanes    [lanes][]step
}

type settings struct {
	seed            uint64
	founders        int
	electionTimeout time.Duration
	snapshotAfter   int64
	diskLatency     time.Duration
	style           ledger.Style
	tablets         bool
}

// step is a calm, and then a fault that lasts for length.
type step struct {
	calm, length time.Duration
	fault        fault
	seed         uint64
}

func newPlan(seed uint64, options Options) (plan, error) {
	r := rand.New(rand.NewPCG(seed, 0))
	p := plan{settings: settings{
		seed:            seed,
		founders:        pick(r, 3, 3, 3, 3, 3, 5),
		electionTimeout: pick(r, 120*time.Millisecond, 150*time.Millisecond, 210*time.Millisecond),
		snapshotAfter:   pick[int64](r, 8, 16, 64, 256) << 10,
		diskLatency:     pick(r, time.Millisecond/10, time.Millisecond/2, 2*time.Millisecond),
		style:           ledger.Style{Ballast: pick(r, 0, 0, 0, 0, 0, 0, 0, 9<<18), Freezes: r.IntN(2) == 0},
	}}
	if options.Tablets { // groups need members to move to; this draws nothing, so the faults stay the same
		p.settings.tablets, p.settings.founders, p.settings.style = true, 4+int(seed%2), ledger.Style{}
	}
	chosen, err := choose(r, options.Only)
	if err != nil {
		return p, err
	}
	for i := range p.lanes {
		for total := time.Duration(0); total < options.Storm; {
			s := step{between(r, 50*time.Millisecond, 500*time.Millisecond), between(r, 100*time.Millisecond, 800*time.Millisecond), pick(r, chosen...), r.Uint64()}
			p.lanes[i], total = append(p.lanes[i], s), total+s.calm+s.length
		}
	}
	return p, nil
}

// choose gives half of all runs only a few kinds of fault. Those then meet each
// other, and themselves, far more often than in an even mix.
func choose(r *rand.Rand, only []string) (chosen []fault, err error) {
	for _, name := range only {
		i := slices.IndexFunc(faults, func(f fault) bool { return f.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no fault %q: choose from %q", name, FaultNames())
		}
		chosen = append(chosen, faults[i])
	}
	if len(chosen) > 0 {
		return chosen, nil
	}
	for _, i := range r.Perm(len(faults))[:pick(r, 5, len(faults))] {
		chosen = append(chosen, faults[i])
	}
	return chosen, nil
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func between(r *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(r.Int64N(int64(most-least)))
}
