package groups

import (
	"testing"

	"github.com/lockstep/lockstep/internal/peers"
)

func TestALeaderCountsOnlyIfItAndAMajoritySaySoInOneTerm(t *testing.T) {
	says := func(leader, term uint64) *peers.Status {
		return &peers.Status{Groups: map[string]*peers.GroupStatus{"g": {Leader: leader, Term: term}}}
	}
	for name, c := range map[string]struct {
		census census
		want   uint64
	}{
		"a majority agrees":     {census{1: says(2, 5), 2: says(2, 5)}, 2},
		"the leader is down":    {census{1: says(3, 5), 2: says(3, 5)}, 0},
		"it has stepped down":   {census{1: says(3, 5), 2: says(3, 5), 3: says(0, 5)}, 0},
		"only it says so":       {census{1: says(1, 5), 2: says(0, 5), 3: {}}, 0},
		"the terms differ":      {census{1: says(1, 5), 2: says(1, 3)}, 0},
		"an old leader lingers": {census{1: says(1, 4), 2: says(3, 5), 3: says(3, 5)}, 3},
	} {
		if got := c.census.leaderOf("g"); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
