package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/examples/tablets/coordinator"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/examples/tablets/store"
)

const (
	demoSplitSize = 160 << 10
	demoPatience  = 2 * time.Minute
	founders      = 3
)

type demo struct {
	accounts

	members *clustertest.Nodes

	printing sync.Mutex // the coordinator prints too
	out      io.Writer
}

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Show tablets splitting, moving and merging, on a cluster in this process",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			signal.Ignore(syscall.SIGPIPE) // a closed pipe must not cut the cleaning up short
			err := runDemo(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
			if cmd.Context().Err() != nil {
				return errors.New("the demo was interrupted")
			}
			return err
		},
	}
}

func runDemo(ctx context.Context, out, logs io.Writer) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, demoPatience, fmt.Errorf("the demo did not finish in %v", demoPatience))
	defer cancel()
	d := &demo{out: out}
	if d.members, err = clustertest.NewNodes(founders, node.NewService, node.Options(d.observe)...); err != nil {
		return err
	}
	d.members.Config.Log = new(zerolog.New(zerolog.SyncWriter(logs)).Level(zerolog.ErrorLevel))
	defer func() { err = errors.Join(err, d.members.Close()) }()
	if err := d.found(ctx); err != nil {
		return err
	}
	defer func() { _ = d.db.Close() }() // its sessions are about to go with the cluster
	for _, act := range []func(context.Context) error{d.load, d.grow, d.shrink} {
		if err := act(ctx); err != nil {
			return err
		}
		if err := d.review(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) found(ctx context.Context) (err error) {
	for id := uint64(1); id <= founders && err == nil; id++ {
		d.say(fmt.Sprintf("Member %d starts at %s.", id, d.members.Address(id)))
		err = d.members.Start(ctx, id)
	}
	if err == nil {
		d.db, err = store.Dial(ctx, d.members.Addresses())
	}
	return err
}

func (d *demo) load(ctx context.Context) error {
	plans := []string{"free", "team", "business"}
	if _, err := d.db.CreateType(ctx, "plan", plans...); err != nil {
		return err
	}
	_, err := d.db.CreateTable(ctx, schema.Definition{
		Name:      demoTable,
		Columns:   []schema.Column{{Name: "email", Type: "text"}, {Name: "plan", Type: "plan"}, {Name: "visits", Type: "int"}},
		SplitSize: new(int64(demoSplitSize)), MergeSize: new(int64(demoSplitSize / 2)),
	})
	if err != nil {
		return err
	}
	d.say(fmt.Sprintf("\nLoading %d rows into a table whose tablets split at %s.", demoRows, formatSize(demoSplitSize)))
	return d.change(ctx, func(i int, _ schema.Row) schema.Row {
		return schema.Row{"email": schema.Text(fmt.Sprintf("user%d@example.com", i)), "plan": schema.Text(plans[i%len(plans)]), "visits": schema.Int(0)}
	})
}

func (d *demo) grow(ctx context.Context) error {
	newMember, address := d.members.Add()
	session, err := d.db.Client(ctx)
	if err != nil {
		return err
	}
	if err := session.Admin().AddMember(ctx, newMember, address); err != nil {
		return err
	}
	d.say(fmt.Sprintf("\nMember %d joins at %s. Every row is rewritten, again and again, while tablets move to it.", newMember, address))
	if err := d.members.Start(ctx, newMember); err != nil {
		return err
	}
	for {
		err := d.change(ctx, func(_ int, old schema.Row) schema.Row {
			row := maps.Clone(old)
			row["visits"] = schema.Int(old["visits"].Int() + 1)
			return row
		})
		if err != nil {
			return err
		}
		groups, err := listGroups(ctx, d.db)
		if err != nil {
			return err
		}
		if shares := countReplicas(groups, newMember); slices.Max(shares)-slices.Min(shares) <= 1 && !slices.ContainsFunc(groups, restless) {
			d.say(fmt.Sprintf("Members 1 to %d now hold %d replicas.", newMember, shares))
			return nil
		}
	}
}

func (d *demo) shrink(ctx context.Context) error {
	d.say("\nDeleting nine rows in ten.")
	return d.change(ctx, func(i int, old schema.Row) schema.Row {
		if i%10 != 0 {
			return nil
		}
		return old
	})
}

// review waits for the tablets to come to rest, shows them, and checks every key.
func (d *demo) review(ctx context.Context) error {
	for {
		tablets, err := d.db.Tablets(ctx, demoTable)
		if err != nil {
			return err
		}
		if settled(tablets) {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	d.printing.Lock()
	err := printTablets(ctx, d.out, d.db, demoTable)
	d.printing.Unlock()
	if err != nil {
		return err
	}
	count, err := d.check(ctx)
	if err == nil {
		d.say(fmt.Sprintf("All %d keys are right, one by one and in a scan. %d have a row.", demoRows, count))
	}
	return err
}

func settled(tablets []store.TabletStats) bool {
	for i, tablet := range tablets {
		if tablet.Move.ID != 0 || tablet.Bytes > demoSplitSize || i > 0 && tablets[i-1].Bytes+tablet.Bytes < demoSplitSize/2 {
			return false
		}
	}
	return true
}

func restless(group client.GroupInfo) bool { return group.Moving || group.Leader == 0 }

// countReplicas returns how many each member holds, in order of id.
func countReplicas(groups []client.GroupInfo, members uint64) []int {
	counts := make([]int, members)
	for _, group := range groups {
		for _, id := range group.Voters {
			counts[id-1]++
		}
	}
	return counts
}

func (d *demo) observe(_ context.Context, _ string, move schema.Move, reached coordinator.Milestone) {
	switch {
	case reached != coordinator.Adopted:
	case move.Merge:
		d.say(fmt.Sprintf("  %s merges into %s", move.Source.Group(), move.Target.Group()))
	default:
		d.say(fmt.Sprintf("  %s splits, and %s takes %v", move.Source.Group(), move.Target.Group(), move.Range))
	}
}

func (d *demo) say(line string) {
	d.printing.Lock()
	defer d.printing.Unlock()
	fmt.Fprintln(d.out, line)
}
