package admin

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/peers"
)

func TestAGroupsStateNamesItsCause(t *testing.T) {
	var spec *catalog.Group
	var roster *membership.Roster
	var members []Member
	replica := func(id int) *peers.GroupStatus { return members[id-1].Status.Groups["a"] }
	for want, arrange := range map[string]func(){
		"ok: ":                                              func() {},
		"degraded: member 3 cannot be reached":              func() { members[2].Status = nil },
		"degraded: member 2 cannot lead: fenced":            func() { replica(2).Unfit = "fenced" },
		`degraded: the binary of member 3 has no kind "k"`:  func() { members[2].Status = &peers.Status{} },
		"no leader: member 1 cannot be reached":             func() { members[0].Status = nil }, // the others still name it
		"no leader: the replica on member 1 does not run":   func() { replica(1).Replica = 99 },
		"lost: the members [2 3] have lost their replicas":  func() { roster.Members[1].Replica, roster.Members[2].Replica = 8, 9 },
		"moving: member 3 is catching up, 6 entries behind": func() { spec.Seats[2].Voter, replica(3).Applied = false, 4 },
		"moving: member 3 waits for its turn to copy it":    func() { spec.Seats = spec.Seats[:2] },
		"moving: the disk of member 3 is nearly full":       func() { spec.Seats[2].Voter, members[2].Status.Disk.Low = false, true },
	} {
		groups := &catalog.Catalog{Groups: []catalog.Group{{Name: "a", Kind: "k", Wanted: []uint64{1, 2, 3}}}}
		spec, roster, members = &groups.Groups[0], &membership.Roster{}, nil
		for _, id := range spec.Wanted {
			status := &peers.Status{Groups: map[string]*peers.GroupStatus{"a": {Running: true, Replica: id, Leader: 1, Term: 2, Applied: 10}}}
			status.Kinds = map[string]catalog.Versions{"k": {}}
			spec.Seats = append(spec.Seats, catalog.Seat{Member: id, Replica: id, Voter: true})
			roster.Members = append(roster.Members, membership.Member{ID: id, Replica: id, Voter: true})
			members = append(members, Member{ID: id, Status: status})
		}
		arrange()
		group := Survey(groups, roster, Cluster{Members: members})[0]
		if got := fmt.Sprint(group.State, ": ", group.Reason); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
