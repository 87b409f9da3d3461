package faultrun

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
)

// groups lists all but the default one. v is settled.
func (w *world) groups(ctx context.Context, v view) ([]manage.Group, error) {
	return manage.Groups.Call(ctx, w.rpc, v.leader().direct, rpc.None{})
}

func (v view) runs(member uint64, group string) bool {
	for n, status := range v {
		if n.id == member {
			return status.Group(group).Running
		}
	}
	return false
}

// awaitRedundant returns once every group would keep its majority without any one member's data.
// A member that is back from a wipe has its place in the roster before it has its groups again.
func (w *world) awaitRedundant(ctx context.Context) error {
	return poll(ctx, func() error {
		v, err := w.awaitSettled(ctx)
		if err != nil || !w.tablets {
			return err
		}
		groups, err := w.groups(ctx, v)
		for _, group := range groups {
			// A member that is listed twice has a new replica, and its lost one may still count as a voter.
			listed := slices.Sorted(slices.Values(slices.Concat(group.Voters, group.Leaving, group.Joining)))
			idle := func(member uint64) bool { return !v.runs(member, group.Name) }
			if len(group.Voters) < minVoters || slices.ContainsFunc(listed, idle) || len(listed) != len(slices.Compact(listed)) {
				return fmt.Errorf("group %s has no replica to spare", group.Name)
			}
		}
		return err
	})
}

// misplaced is nil if each group has all its replicas, and the members run no others.
func misplaced(groups []manage.Group, v view) error {
	for _, group := range groups {
		if group.Moving || len(group.Voters) != min(group.Replicas, v.roster().Voters()) {
			return fmt.Errorf("a group has not come to its place: %+v", group)
		}
	}
	for n, status := range v {
		for name := range status.Groups {
			if !slices.ContainsFunc(groups, func(g manage.Group) bool { return g.Name == name && slices.Contains(g.Voters, n.id) }) {
				return fmt.Errorf("member %d still runs group %s", n.id, name)
			}
		}
	}
	return nil
}

// replicaDir matches a directory of a group's small files, or of a replica's snapshots.
var replicaDir = regexp.MustCompile(`/groups/(\d+)$|/snapshot-part-\d+/snapshot-(\d+-\d+)$`)

// leftovers is nil if no member has files of a replica that is not its own.
func (w *world) leftovers(groups []manage.Group, v view) error {
	for _, listed := range v.roster().Members {
		dir := w.all()[listed.ID-1].dir
		var identity membership.Identity // only it has the groups' ids
		encoded, err := os.ReadFile(filepath.Join(dir, "identity.json"))
		if err := cmp.Or(err, json.Unmarshal(encoded, &identity)); err != nil {
			return err
		}
		own := map[string]bool{}
		keep := func(group, replica uint64) {
			own[strconv.FormatUint(group, 10)], own[fmt.Sprint(group, "-", replica)] = true, true
		}
		keep(catalog.DefaultID, listed.Replica)
		for _, spec := range cmp.Or(identity.Catalog, &catalog.Catalog{}).Groups {
			seat, seated := spec.SeatOn(listed.Replica)
			if seated && slices.ContainsFunc(groups, func(g manage.Group) bool { return g.Name == spec.Name }) {
				keep(spec.ID, seat.Replica)
			}
		}
		if err := onlyReplicas(filepath.Join(dir, "raft"), own); err != nil {
			return fmt.Errorf("member %d: %w", listed.ID, err)
		}
	}
	return nil
}

// onlyReplicas also fails if it misses a directory that should be there, so that a new layout cannot make it blind.
func onlyReplicas(raftDir string, own map[string]bool) error {
	found := 0
	err := filepath.WalkDir(raftDir, func(path string, _ fs.DirEntry, err error) error {
		if match := replicaDir.FindStringSubmatch(path); match != nil {
			if found++; !own[match[1]+match[2]] {
				return fmt.Errorf("%s is left of an erased replica", path)
			}
		}
		return err
	})
	if err == nil && found != len(own) {
		return fmt.Errorf("its replicas have %d directories, and should have %d", found, len(own))
	}
	return err
}
