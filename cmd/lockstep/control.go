package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/rpc"
)

func (t *tool) suspendCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "suspend", Short: "Hold back messages and timers until resume"}
	return t.positionCommand(cmd, admin.Suspend, "suspending", "Suspended at position %d. Messages and timers wait for 'lockstep resume'.",
		"Suspended %s. Messages and timers wait for 'lockstep resume'.")
}

func (t *tool) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Let a suspended cluster go on"}
	return t.positionCommand(cmd, admin.Resume, "resuming", "Running, at position %d.", "Running: %s.")
}

// positionCommand formats ofOne with a position, or ofMany with a number of groups.
func (t *tool) positionCommand(cmd *cobra.Command, method rpc.Method[rpc.None, admin.Position], doing, ofOne, ofMany string) *cobra.Command {
	t.addGroupFlag(cmd, everyGroup)
	return t.online(cmd, quick, func(ctx context.Context, c *operator.Client) error {
		if names, err := t.scope(ctx, c); err != nil {
			return err
		} else if names != nil {
			return t.conclude(doing, c.CallGroups(ctx, method, rpc.None{}, names), func(passed []operator.Outcome[admin.Position]) {
				t.say(ofMany, groups(len(passed)))
			})
		}
		at, err := c.Call(ctx, method, rpc.None{})
		if err != nil {
			return err
		}
		return t.result(at, func() { t.tell(ofOne, at.Position) })
	})
}

func (t *tool) transferCommand() *cobra.Command {
	var to admin.Target
	cmd := &cobra.Command{
		Use: "transfer-leader [ID]", Short: "Make a voter the leader: this one, or any other",
		Args: parameters(0, memberID(&to.Member)), ValidArgsFunction: t.completeMember,
	}
	t.addGroupFlag(cmd, oneGroup)
	return t.online(cmd, quick, func(ctx context.Context, c *operator.Client) error {
		leader, err := c.Call(ctx, admin.TransferLeader, to)
		if err != nil {
			return err
		}
		return t.result(leader, func() { t.tell("Member %d leads.", leader.Member) })
	})
}

func (t *tool) referenceCommand() *cobra.Command {
	var id uint64
	cmd := &cobra.Command{
		Use: "reference ID", Short: "Pick whose state is right, when only fenced members remain",
		Long: "Make a fenced member's state the cluster's, and have the others heal from it.\n" +
			"It is refused while a voter that is not fenced can be reached.",
		Args: parameters(1, memberID(&id)), ValidArgsFunction: t.completeMember,
	}
	t.addGroupFlag(cmd, oneGroup)
	return t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
		at, err := c.CallMember(ctx, admin.Reference, id)
		if err != nil {
			return err
		}
		return t.result(at, func() { t.tell("Member %d is the reference, at position %d.", id, at.Position) })
	})
}
