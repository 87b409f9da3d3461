package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (t *tool) snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "snapshot [ID]", Short: "Take a snapshot now: on one member, or on each in turn"}
	return t.onEach(cmd, admin.Snapshot, "taking a snapshot", func(id uint64, taken admin.Snapshotted) {
		t.tell("Member %d has a snapshot of %s at position %d.", id, size(taken.Size), taken.Position)
	}, func(id uint64, taken []operator.Outcome[admin.Snapshotted]) {
		var total int64
		for _, o := range taken {
			total += o.Result.Size
		}
		t.say("Member %d has snapshots of %s, %s in all.", id, groups(len(taken)), size(total))
	})
}

func (t *tool) clearAlarmsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clear-alarms [ID]", Short: "Forget divergences and panics: on one member, or on all",
		Long: "Clear the alarms for a divergence and for panics, on one member or on all. Other alarms end with their causes.",
	}
	return t.onEach(cmd, admin.ClearAlarms, "clearing alarms", func(id uint64, _ rpc.None) {
		t.tell("Member %d has forgotten its divergences and panics.", id)
	}, func(id uint64, cleared []operator.Outcome[rpc.None]) {
		t.say("Member %d has forgotten its divergences and panics in %s.", id, groups(len(cleared)))
	})
}

// outcome is one member's answer, or why it gave none.
type outcome[T any] struct {
	Member uint64 `json:"member"`
	Result *T     `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
}

// onEach makes cmd call a method on the member that it names, or else on all. They go
// one at a time, so that a majority never pauses, and one's failure does not stop the rest.
// report is for one group's answer, and reportAll for those of all a member's groups.
func (t *tool) onEach[T any](cmd *cobra.Command, method rpc.Method[admin.Target, T], doing string,
	report func(id uint64, answer T), reportAll func(id uint64, answers []operator.Outcome[T]),
) *cobra.Command {
	var only uint64
	cmd.Args, cmd.ValidArgsFunction = parameters(0, memberID(&only)), t.completeMember
	t.addGroupFlag(cmd, everyGroup)
	return t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
		if names, err := t.scope(ctx, c); err != nil {
			return err
		} else if names != nil {
			return t.onEachReplica(ctx, c, method, only, doing, reportAll)
		}
		outcomes, err := targets[T](ctx, c, only)
		if err != nil {
			return err
		}
		var failed []uint64
		for i := range outcomes {
			o := &outcomes[i]
			if o.Error == "" {
				done := t.working(fmt.Sprintf("member %d is %s", o.Member, doing))
				answer, err := c.CallMember(ctx, method, o.Member)
				if done(); err == nil {
					o.Result = &answer
				} else if only != 0 {
					return err
				} else {
					o.Error = err.Error()
				}
			}
			if o.Error != "" {
				failed = append(failed, o.Member)
				t.note("member %d: %s", o.Member, o.Error)
			} else if !t.json {
				report(o.Member, *o.Result)
			}
		}
		if len(failed) > 0 {
			err = fmt.Errorf("%s failed on %s", doing, members(failed))
		}
		return cmp.Or(t.result(outcomes, func() {}), err)
	})
}

// onEachReplica is onEach for every group of each member.
func (t *tool) onEachReplica[T any](ctx context.Context, c *operator.Client, method rpc.Method[admin.Target, T], only uint64, doing string,
	report func(id uint64, answers []operator.Outcome[T]),
) error {
	hosts, err := targets[T](ctx, c, only)
	if err != nil {
		return err
	}
	var all []operator.Outcome[T]
	var failed []uint64
	for _, host := range hosts {
		done := t.working(fmt.Sprintf("member %d is %s", host.Member, doing))
		outcomes, err := c.CallReplicas(ctx, method, host.Member, host.Error == "")
		if done(); err != nil {
			return err
		}
		all = append(all, outcomes...)
		passed := t.sift(fmt.Sprintf("member %d, ", host.Member), outcomes)
		if len(passed) < len(outcomes) {
			failed = append(failed, host.Member)
		}
		if len(passed) > 0 && !t.json {
			report(host.Member, passed)
		}
	}
	if len(failed) > 0 {
		err = fmt.Errorf("%s failed on %s", doing, members(failed))
	}
	return cmp.Or(t.result(all, func() {}), err)
}

// targets marks the members that are down, which are waited for only if asked for by name.
func targets[T any](ctx context.Context, c *operator.Client, only uint64) (outcomes []outcome[T], err error) {
	if only != 0 {
		return []outcome[T]{{Member: only}}, nil
	}
	cluster, err := c.GroupStatus(ctx)
	for _, row := range cluster.Members {
		o := outcome[T]{Member: row.ID}
		if row.Status == nil {
			o.Error = "it cannot be reached"
		}
		outcomes = append(outcomes, o)
	}
	return outcomes, err
}
