package tableload

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/internal/faultrun/check"
)

// errandTimeout gives up on a member that has frozen.
const errandTimeout = 500 * time.Millisecond

func (a *actor) groups(ctx context.Context) (client.Admin, []client.GroupInfo, error) {
	session, err := a.db.Client(ctx)
	if err != nil {
		return client.Admin{}, nil, err
	}
	groups, err := session.Admin().Groups(ctx)
	return session.Admin(), groups, err
}

// moveGroup pins a group, which may be moving already, to some members, or leaves it to the cluster again.
// It never asks for fewer replicas than can lose one.
func (a *actor) moveGroup() {
	ctx, cancel := context.WithTimeout(a.Life, errandTimeout)
	defer cancel()
	admin, groups, err := a.groups(ctx)
	if err != nil || len(groups) == 0 {
		return
	}
	var members []uint64
	for _, group := range groups {
		members = append(members, group.Voters...)
	}
	members = slices.Compact(slices.Sorted(slices.Values(members)))
	a.Rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	placement := client.Placement{Replicas: schema.DefaultReplicas + a.Rand.IntN(2)}
	if len(members) > schema.DefaultReplicas && a.Rand.IntN(4) > 0 {
		placement = client.Placement{Members: members[:schema.DefaultReplicas]}
	}
	_ = admin.PlaceGroup(ctx, groups[a.Rand.IntN(len(groups))].Name, placement) // the group or a member may have gone
}

// merger asks for merges whatever the sizes. It goes by its last look at the table, and does not
// wait, so it can have a tablet dropped while no replies come.
type merger struct{ tablets []schema.Tablet }

func (m *merger) merge(a *actor) {
	ctx, cancel := context.WithTimeout(a.Life, patience)
	defer cancel()
	if listing, err := a.db.Describe(ctx, Table); err == nil {
		m.tablets = listing.Tables[0].Tablets
	}
	ctx, cancel = context.WithTimeout(a.Life, patience)
	defer cancel()
	if len(m.tablets) > 1 {
		_ = a.db.Merge(ctx, Table, string(m.tablets[1+a.Rand.IntN(len(m.tablets)-1)].Start)) // the tablet may be busy
	}
}

// survey notices splits, merges and moves, by how the table and its groups differ from its last look.
type survey struct {
	tablets []schema.TabletID
	voters  map[string][]uint64
}

func (s *survey) update(a *actor) {
	ctx, cancel := context.WithTimeout(a.Life, errandTimeout)
	defer cancel()
	if listing, err := a.db.Describe(ctx, Table); err == nil {
		s.compareTablets(a, listing.Tables[0].Tablets)
	}
	if _, groups, err := a.groups(ctx); err == nil {
		s.compareGroups(a, groups)
	}
}

func (s *survey) compareTablets(a *actor, tablets []schema.Tablet) {
	var now []schema.TabletID
	for _, tablet := range tablets {
		if now = append(now, tablet.ID); s.tablets != nil && !slices.Contains(s.tablets, tablet.ID) {
			a.noticed(check.Split, tablet.ID.Group())
		}
	}
	for _, id := range s.tablets {
		if !slices.Contains(now, id) {
			a.noticed(check.Merge, id.Group())
		}
	}
	s.tablets = now
}

func (s *survey) compareGroups(a *actor, groups []client.GroupInfo) {
	now := map[string][]uint64{}
	for _, group := range groups {
		before, known := s.voters[group.Name]
		if known && slices.ContainsFunc(group.Voters, func(member uint64) bool { return !slices.Contains(before, member) }) {
			a.noticed(check.Move, group.Name)
		}
		now[group.Name] = group.Voters
	}
	s.voters = now
}

func (a *actor) noticed(change check.Change, group string) {
	a.Record(func(h *check.History) {
		h.Table.Reshapes = append(h.Table.Reshapes, check.Reshape{Change: change, Group: group, At: a.Now()})
	})
}
