package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/raft"
)

// damagePatience is how long a member with damaged files looks for others to heal from.
const damagePatience = 2 * time.Second

// resume starts a member that has run before. If its files are damaged and the
// others can do without them, it sets them aside, and leaves the directory empty.
func (n *Node) resume(ctx context.Context) error {
	damage := n.startMember(ctx)
	if !raft.IsDamage(damage) {
		return damage
	}
	if needy := n.awaitSpared(ctx); needy != "" && needy != catalog.DefaultName {
		return fmt.Errorf("%w: it cannot heal, as the group %s has no majority without it: start that group's other members, drop the group, or put this member's own files back unchanged", damage, needy)
	} else if needy != "" {
		return fmt.Errorf("%w: start a majority of the other members, and then this one, which will heal from them; or put its own files back unchanged", damage)
	}
	return n.changeIdentity(func() error {
		aside, err := n.dir.SetAside()
		n.log.Error().Err(damage).Str("aside", aside).Msg("the member's files are damaged, so they are set aside and it joins as a new replica")
		return err
	})
}

// awaitSpared waits a while until, in each of this member's groups, the other voters are a majority,
// and one of them is sound. It returns a group in which they are not, or else "".
func (n *Node) awaitSpared(ctx context.Context) (needy string) {
	voters, _ := n.peers.Voters()
	needy = catalog.DefaultName
	for deadline := time.Now().Add(damagePatience); voters > 1 && ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(joinCheckInterval) {
		if needy = catalog.DefaultName; n.canDoWithout(needy, n.roster().Members) {
			groups := n.share(ctx, nil, false).Groups // its own may have moved or gone since it stored them
			at := slices.IndexFunc(groups, func(spec catalog.Group) bool { return !n.canDoWithout(spec.Name, seats(&spec)) })
			if at < 0 {
				return ""
			}
			needy = groups[at].Name
		}
	}
	return needy
}

func (n *Node) canDoWithout(name string, seats []membership.Member) bool {
	voters, running, sound, seated := 0, 0, false, false
	for _, seat := range seats {
		if seated = seated || seat.ID == n.config.ID; !seat.Voter {
			continue
		}
		voters++
		if report, known := n.reportOf(name, seat); known && report.reachable {
			running, sound = running+1, sound || !report.Fenced
		}
	}
	return !seated || sound && running > voters/2
}
