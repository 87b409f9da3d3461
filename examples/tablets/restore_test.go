package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/tablets/coordinator"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/internal/backupfile"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// restoreElsewhere backs up a store, and returns a new cluster whose directories hold the backup.
func (r *rig) restoreElsewhere(members int) *testnodes.Cluster {
	r.Helper()
	tool, err := operator.New(operator.Config{Addresses: r.addresses, Patience: time.Minute, Waiting: func(string) {}})
	r.check(err)
	defer tool.Close()
	path, quietly := filepath.Join(r.TempDir(), "backup"), func(string, int64) {}
	_, err = tool.Backup(r.ctx, path, quietly)
	r.check(err)

	nodes := testnodes.New(r.T, members, cluster.Config{})
	nodes.NewService, nodes.Options = node.NewService, node.Options()
	var dirs []string
	for _, config := range nodes.Configs {
		dirs = append(dirs, config.Dir)
	}
	_, err = backupfile.Restore(r.ctx, path, dirs, quietly)
	r.check(err)
	return nodes
}

// Each table is named for the milestone at which its split is held, so one backup meets them all.
func TestABackupTakenAtEachStepOfASplitRestoresEveryKeyOnce(t *testing.T) {
	var held atomic.Int64
	r, nodes := startNodes(t, func(ctx context.Context, table string, _ schema.Move, reached coordinator.Milestone) {
		if table == string(reached) {
			held.Add(1)
			<-ctx.Done()
		}
	})
	want := map[string]schema.Row{}
	for i := range 10 {
		want[fmt.Sprint(i)] = schema.Row{"n": schema.Int(int64(i))}
	}
	var filling errgroup.Group
	for _, milestone := range splitMilestones {
		filling.Go(func() error {
			_, err := r.db.CreateTable(r.ctx, counters(string(milestone), byHand))
			for key, row := range want {
				err = errors.Join(err, r.db.Put(r.ctx, string(milestone), key, row))
			}
			return err
		})
	}
	r.check(filling.Wait())
	for _, milestone := range splitMilestones { // DB.Split would wait for the end
		_, err := r.session().Call(r.ctx, fmt.Appendf(nil, `{"split":{"table":%q,"key":%q}}`, milestone, base64.StdEncoding.EncodeToString([]byte("5"))))
		r.check(err)
	}
	r.eventually("every split is held", func() bool { return held.Load() >= int64(len(splitMilestones)) })

	// These are behind the copy, so only the source's list of changes has them.
	late, changed := string(coordinator.Copying), maps.Clone(want)
	changed["7"] = schema.Row{"n": schema.Int(70)}
	delete(changed, "8")
	r.check(r.db.Put(r.ctx, late, "7", changed["7"]))
	_, err := r.db.Delete(r.ctx, late, "8")
	r.check(err)

	again := r.restoreElsewhere(2)
	r.check(r.db.Close())
	nodes.Stop(nodes.IDs()...)
	again.Start(again.IDs()...)
	r = connect(t, again.Addresses)
	for _, milestone := range splitMilestones {
		l := &load{rig: r, table: string(milestone), fixed: want}
		if l.table == late {
			l.fixed = changed
		}
		r.eventually("the split of "+l.table+" ends", func() bool {
			table := r.table(l.table)
			return len(table.Tablets) == 2 && len(table.Moves) == 0
		})
		l.verify()
		r.check(r.db.Put(r.ctx, l.table, "9", schema.Row{}))
	}
	r.awaitSweep()
}
