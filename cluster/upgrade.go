package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/admin"
)

func (n *Node) upgrade(ctx context.Context, g *group, wanted admin.Version) (admin.Upgraded, error) {
	reportOf := n.peers.Glance(ctx, n.candidate(), g.spec.ID)
	from, highest := g.replica.Progress().Version, uint32(math.MaxUint32)
	supported := map[uint64]uint32{}
	for _, listed := range n.roster().Members { // any of them may come to have a replica
		candidate := n.candidate()
		if report := reportOf(listed.ID); listed.ID != n.config.ID && !report.Reachable {
			return admin.Upgraded{}, fmt.Errorf("member %d cannot be reached, so its binary is not known: start it, or remove it", listed.ID)
		} else if listed.ID != n.config.ID {
			candidate = report.Candidate
		}
		if versions, known := candidate.AllKinds()[g.spec.Kind]; known {
			supported[listed.ID], highest = versions.Max, min(highest, versions.Max)
		}
	}
	oldest := slices.DeleteFunc(slices.Sorted(maps.Keys(supported)), func(id uint64) bool { return supported[id] > highest })
	to := cmp.Or(wanted.Version, highest)
	switch {
	case to > highest:
		return admin.Upgraded{}, fmt.Errorf("the binary of member %d supports service versions only up to %d: restart it with a newer one", oldest[0], highest)
	case wanted.Version == 0 && to == from && len(oldest) < len(supported):
		return admin.Upgraded{}, fmt.Errorf("the version stays %d, as the members %v have older binaries than the rest: restart them with the new one first", from, oldest)
	case to < from:
		return admin.Upgraded{}, fmt.Errorf("%s runs service version %d, and a version never goes back", g.title(), from)
	}
	if err := g.ingress.Commit(&fb.CommandT{UpgradeTo: to}); err != nil {
		return admin.Upgraded{}, err
	}
	if g.replica.Progress().Version < to {
		return admin.Upgraded{}, fmt.Errorf("the service's OnUpgrade panicked and was undone, so the version is still %d: the nodes' logs have the stack", from)
	}
	return admin.Upgraded{From: from, To: to}, nil
}
