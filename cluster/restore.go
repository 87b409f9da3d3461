package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/raft"
	"github.com/lockstep/lockstep/internal/rebuild"
	"github.com/lockstep/lockstep/internal/replay"
)

// loadBackup turns a backup that waits in the directory into the states that its logs will begin
// from. It loads every group, as they are placed only at the founding. Those that go elsewhere are then pruned.
func (n *Node) loadBackup(ctx context.Context) error {
	path := n.dir.WaitingBackup()
	if path == "" {
		return nil
	}
	configure := func(group catalog.Outline) (rebuild.Config, error) {
		return n.rebuildConfig(group, n.config.skipIn(group.Name))
	}
	groups, checksum, err := replay.Backup(ctx, path, configure, func(group catalog.Outline, state *machine.Machine) error {
		if group.ID == catalog.DefaultID {
			n.log.Info().Uint64("position", state.Position()).Msg("loaded the backup")
		}
		return raft.WriteOrigin(n.dir.RaftDir(), group.ID, state.Capture().Write)
	})
	if err != nil {
		return fmt.Errorf("cannot restore the backup: %w", err)
	}
	return n.dir.Restored(checksum, groups)
}

// firstCatalog is the command that gives a restored cluster's log the catalog which its founders
// derived, or nil. It precedes any change of members, so a leader whose log lacks it is a founder.
func (g *group) firstCatalog() *fb.CommandT {
	first := g.node.catalog.Load()
	if !g.isDefault() || first.Version == 0 || g.replica.Progress().Catalog != "" {
		return nil
	}
	encoded, _ := json.Marshal(first) // it is stored as JSON too
	return &fb.CommandT{Catalog: string(encoded)}
}
