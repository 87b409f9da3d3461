package divergence_test

import (
	"testing"

	"github.com/lockstep/lockstep/internal/divergence"
	"github.com/lockstep/lockstep/internal/machine"
)

func TestTheMajorityIsRightOrElseTheLeader(t *testing.T) {
	type witnesses = []divergence.Witness
	at := func(audit machine.Audit) divergence.Witness {
		return divergence.Witness{Voter: true, Audit: audit}
	}
	disputing := func(hash uint64) divergence.Witness {
		return at(machine.Audit{Checked: 10, Disputing: true, Dispute: machine.Dispute{Entry: 10, Hash: hash}})
	}
	agreeing, behind, a, b := at(machine.Audit{Checked: 12}), at(machine.Audit{Checked: 9}), disputing(1), disputing(2)
	fenced, standby, borneOut, healed := behind, a, a, at(machine.Audit{Since: 11, Checked: 12})
	fenced.Fenced, standby.Voter, borneOut.Audit.Disputing = true, false, false

	for name, c := range map[string]struct {
		self   divergence.Witness
		others witnesses
		voters int
		want   divergence.Verdict
	}{
		"all agree":                               {agreeing, witnesses{agreeing, behind}, 3, divergence.Sound},
		"a follower alone":                        {a, witnesses{agreeing, agreeing}, 3, divergence.Diverged},
		"its leader":                              {agreeing, witnesses{a, agreeing}, 3, divergence.Sound},
		"two followers together":                  {a, witnesses{a, agreeing}, 3, divergence.Upheld},
		"their leader":                            {agreeing, witnesses{a, a}, 3, divergence.Diverged},
		"their leader, once they have moved on":   {agreeing, witnesses{borneOut, borneOut}, 3, divergence.Diverged},
		"their leader, once healed":               {healed, witnesses{borneOut, borneOut}, 3, divergence.Sound},
		"one of them, once it has moved on":       {borneOut, witnesses{borneOut, agreeing}, 3, divergence.Sound},
		"a member that has not got that far":      {behind, witnesses{a, a}, 3, divergence.Sound},
		"all three differ: a follower":            {a, witnesses{b, agreeing}, 3, divergence.Diverged},
		"all three differ: the leader":            {agreeing, witnesses{a, b}, 3, divergence.Sound},
		"the third is behind":                     {a, witnesses{agreeing, behind}, 3, divergence.Undecided},
		"the third has said nothing":              {a, witnesses{agreeing}, 3, divergence.Undecided},
		"the third is fenced":                     {a, witnesses{agreeing, fenced}, 3, divergence.Diverged},
		"a standby does not count":                {a, witnesses{standby, agreeing, agreeing}, 3, divergence.Diverged},
		"two of five":                             {a, witnesses{a, agreeing, agreeing, agreeing}, 5, divergence.Diverged},
		"a follower that sided with the outvoted": {agreeing, witnesses{a, a, a, agreeing}, 5, divergence.Diverged},
	} {
		if got, _ := divergence.Judge(c.self, c.others, c.voters); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
