package membership_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/membership"
)

func candidates() map[uint64]membership.Candidate {
	all := map[uint64]membership.Candidate{}
	for _, id := range []uint64{4, 7, 9} {
		all[id] = membership.Candidate{Member: id, Incarnation: strings.Repeat("i", int(id)), Members: []uint64{4, 7, 9}, MinVersion: 2, MaxVersion: uint32(id)}
	}
	return all
}

func TestTheLowestMemberFoundsAndTheOthersAdopt(t *testing.T) {
	all := candidates()
	if founding, waiting, _ := membership.Decide(all[7], all); founding != nil || !strings.Contains(waiting, "member 4") {
		t.Fatalf("member 7 decided %v, %q", founding, waiting)
	}
	founding, _, err := membership.Decide(all[4], all)
	if err != nil || founding.ServiceVersion != 4 || founding.Founders[2] != (membership.Founder{Member: 9, Replica: 3, Incarnation: "iiiiiiiii"}) {
		t.Fatalf("%+v, %v", founding, err)
	}
	founder := map[uint64]membership.Candidate{4: {Member: 4, Founding: founding}}
	if adopted, _, err := membership.Decide(all[7], founder); err != nil || adopted.ClusterID() != founding.ClusterID() {
		t.Fatalf("%+v, %v", adopted, err)
	}
}

func TestFoundingWaitsAndSaysWhy(t *testing.T) {
	for want, spoil := range map[string]func(*membership.Candidate){
		"member 9 cannot be reached":                  nil,
		"member 7 answers at the address of member 9": func(c *membership.Candidate) { c.Member = 7 },
		"give all the same list":                      func(c *membership.Candidate) { c.Members = []uint64{4, 9} },
		"member 9 needs service version 5":            func(c *membership.Candidate) { c.MinVersion = 5 },
	} {
		all := candidates()
		last := all[9]
		if delete(all, 9); spoil != nil {
			spoil(&last)
			all[9] = last
		}
		if founding, waiting, err := membership.Decide(all[4], all); founding != nil || err != nil || !strings.Contains(waiting, want) {
			t.Errorf("want %q, got %v, %q, %v", want, founding, waiting, err)
		}
	}
}

func TestTwoWipedMembersCannotOutvoteTheOneWithData(t *testing.T) {
	all := candidates()
	founding, _, _ := membership.Decide(all[4], all)
	all[9] = membership.Candidate{Member: 9, Founding: founding}
	for _, id := range []uint64{4, 7} {
		wiped := all[id]
		wiped.Incarnation = "new"
		if founding, _, err := membership.Decide(wiped, all); founding != nil || err == nil {
			t.Errorf("member %d decided %v, %v", id, founding, err)
		}
	}
}
