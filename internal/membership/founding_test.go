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
	if cluster, waiting := membership.Decide(all[7], all, nil); cluster.Founding != nil || !strings.Contains(waiting, "member 4") {
		t.Fatalf("member 7 decided %v, %q", cluster, waiting)
	}
	cluster, _ := membership.Decide(all[4], all, nil)
	if f := cluster.Founding; f.ServiceVersion != 4 || f.Founders[2] != (membership.Founder{Member: 9, Replica: 3, Incarnation: "iiiiiiiii"}) {
		t.Fatalf("%+v", f)
	}
	founder := map[uint64]membership.Candidate{4: {Member: 4, Cluster: cluster}}
	if adopted, waiting := membership.Decide(all[7], founder, nil); adopted != cluster {
		t.Fatalf("%+v, %v", adopted, waiting)
	}
}

func TestFoundingWaitsAndSaysWhy(t *testing.T) {
	for want, spoil := range map[string]func(*membership.Candidate){
		"member 9 cannot be reached":                  nil,
		"member 7 answers at the address of member 9": func(c *membership.Candidate) { c.Member = 7 },
		"give all the same list":                      func(c *membership.Candidate) { c.Members = []uint64{4, 9} },
		"the same backup":                             func(c *membership.Candidate) { c.Restored = "x" },
		"member 9 needs service version 5":            func(c *membership.Candidate) { c.MinVersion = 5 },
	} {
		all := candidates()
		last := all[9]
		if delete(all, 9); spoil != nil {
			spoil(&last)
			all[9] = last
		}
		if cluster, waiting := membership.Decide(all[4], all, nil); cluster.Founding != nil || !strings.Contains(waiting, want) {
			t.Errorf("want %q, got %v, %q", want, cluster, waiting)
		}
	}
}

func TestTwoWipedMembersCannotOutvoteTheOneWithData(t *testing.T) {
	all := candidates()
	cluster, _ := membership.Decide(all[4], all, nil)
	for id, c := range all {
		if id == 9 {
			c.Cluster = cluster
		} else {
			c.Incarnation = "new"
		}
		all[id] = c
	}
	for _, id := range []uint64{4, 7} {
		if joined, waiting := membership.Decide(all[id], all, nil); joined.Founding != nil || !strings.Contains(waiting, "lockstep recover") {
			t.Errorf("member %d decided %v, %q", id, joined, waiting)
		}
	}
}
