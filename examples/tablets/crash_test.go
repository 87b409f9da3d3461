package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/cli"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/examples/tablets/coordinator"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// holdsVariable names a directory. A member holds a move if it can rename a file there that is
// named for the table, and the table is named for the milestone. So each file holds one move, once.
const holdsVariable = "TABLETS_TEST_HOLDS"

func runHoldingMember() {
	hold := func(ctx context.Context, table string, _ schema.Move, reached coordinator.Milestone) {
		path := filepath.Join(os.Getenv(holdsVariable), table)
		if table == string(reached) && os.Rename(path, path+".held") == nil {
			<-ctx.Done()
		}
	}
	cli.Main(node.NewService, cli.WithNodeOptions(node.Options(hold)...))
}

// crashRig has a table under load for each milestone, so that one crash meets a move at every one.
type crashRig struct {
	*rig

	members *clustertest.Processes
	holds   string
}

var (
	splitMilestones = []coordinator.Milestone{
		coordinator.Begun, coordinator.Created, coordinator.Offered, coordinator.Expected, coordinator.Copying, coordinator.Sealed,
		coordinator.Drained, coordinator.Released, coordinator.Adopted, coordinator.Mapped, coordinator.Purged,
	}
	mergeMilestones = slices.DeleteFunc(slices.Clone(splitMilestones), func(m coordinator.Milestone) bool {
		return m == coordinator.Created || m == coordinator.Purged
	})
)

func TestACrashAtEachStepOfASplitOrAMergeLosesNothing(t *testing.T) {
	t.Parallel()
	r := startCrashRig(t)
	r.check(r.forEach(func(table string) error {
		_, err := r.db.CreateTable(r.ctx, counters(table, byHand))
		return err
	}).Wait())
	var loads []*load
	for _, milestone := range splitMilestones {
		loads = append(loads, r.startLoad(string(milestone), loadShape{workers: 2, keysEach: 10, pause: 100 * time.Millisecond}))
	}

	for _, victims := range []func(leader uint64) []uint64{
		func(leader uint64) []uint64 { return []uint64{leader} },
		func(uint64) []uint64 { return []uint64{1, 2, 3} },
	} {
		r.crashDuring(splitMilestones, r.db.Split, victims, 2)
		r.crashDuring(mergeMilestones, r.db.Merge, victims, 1)
	}
	r.awaitSweep()
	for _, l := range loads {
		l.stopped.Store(true)
	}
	for _, l := range loads {
		l.verify()
	}
}

func startCrashRig(t *testing.T) crashRig {
	members, err := clustertest.NewProcesses(3)
	if err != nil {
		t.Fatal(err)
	}
	r := crashRig{members: members, holds: t.TempDir()}
	r.members.Env = []string{holdsVariable + "=" + r.holds}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(members.Log(1), members.Log(2), members.Log(3))
		}
		if err := members.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := r.members.Start(1, 2, 3); err != nil {
		t.Fatal(err)
	}
	r.rig = connect(t, r.members.Addresses())
	return r
}

// forEach begins something for every table.
func (crashRig) forEach(do func(table string) error) *errgroup.Group {
	var all errgroup.Group
	for _, milestone := range splitMilestones {
		all.Go(func() error { return do(string(milestone)) })
	}
	return &all
}

// crashDuring kills members with a move held at each milestone, and checks that every move then ends by itself.
func (r crashRig) crashDuring(milestones []coordinator.Milestone, move func(context.Context, string, string) error, victims func(uint64) []uint64, tablets int) {
	for _, milestone := range milestones {
		r.check(os.WriteFile(filepath.Join(r.holds, string(milestone)), nil, 0o600))
	}
	moves := r.forEach(func(table string) error {
		if err := move(r.ctx, table, "0005"); err != nil {
			return fmt.Errorf("table %s: %w", table, err)
		}
		return nil
	})
	r.eventually("every move is held", func() bool {
		files, err := os.ReadDir(r.holds)
		r.check(err)
		return !slices.ContainsFunc(files, func(file os.DirEntry) bool { return !strings.HasSuffix(file.Name(), ".held") })
	})
	leader, err := r.members.Leader(r.ctx)
	r.check(err)
	r.members.Kill(victims(leader)...)
	r.check(r.members.Start(victims(leader)...))
	r.check(moves.Wait())
	for _, milestone := range splitMilestones {
		if table := r.table(string(milestone)); len(table.Tablets) != tablets || len(table.Moves) > 0 {
			r.Fatalf("after a crash the table is %+v", table)
		}
	}
}
