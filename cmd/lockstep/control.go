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
	return t.positionCommand(cmd, admin.Suspend, "Suspended at position %d. Messages and timers wait for 'lockstep resume'.")
}

func (t *tool) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Let a suspended cluster go on"}
	return t.positionCommand(cmd, admin.Resume, "Running, at position %d.")
}

func (t *tool) positionCommand(cmd *cobra.Command, method rpc.Method[rpc.None, admin.Position], outcome string) *cobra.Command {
	return t.online(cmd, quick, func(ctx context.Context, c *operator.Client) error {
		at, err := operator.Call(ctx, c, method, rpc.None{})
		if err != nil {
			return err
		}
		return result(&t.output, at, func() { t.say(outcome, at.Position) })
	})
}

func (t *tool) transferCommand() *cobra.Command {
	var to admin.Target
	cmd := &cobra.Command{
		Use: "transfer-leader [ID]", Short: "Make a voter the leader: this one, or any other",
		Args: parameters(0, memberID(&to.Member)), ValidArgsFunction: t.completeMember,
	}
	return t.online(cmd, quick, func(ctx context.Context, c *operator.Client) error {
		leader, err := operator.Call(ctx, c, admin.TransferLeader, to)
		if err != nil {
			return err
		}
		return result(&t.output, leader, func() { t.say("Member %d leads.", leader.Member) })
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
	return t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
		at, err := operator.CallMember(ctx, c, admin.Reference, id)
		if err != nil {
			return err
		}
		return result(&t.output, at, func() { t.say("Member %d is the reference, at position %d.", id, at.Position) })
	})
}

func (t *tool) upgradeCommand() *cobra.Command {
	var wanted admin.Version
	cmd := &cobra.Command{
		Use: "upgrade [VERSION]", Short: "Raise the service's version, for good",
		Long: "Raise the service's active version: to VERSION, or to the highest that every member's binary supports.\n" +
			"Every member must be up. A version never goes back.",
		Args: parameters(0, serviceVersion(&wanted.Version)), ValidArgsFunction: cobra.NoFileCompletions,
	}
	return t.online(cmd, long, func(ctx context.Context, c *operator.Client) error {
		done := t.working("upgrading")
		upgraded, err := operator.Call(ctx, c, admin.Upgrade, wanted)
		if done(); err != nil {
			return err
		}
		return result(&t.output, upgraded, func() {
			switch {
			case upgraded.From != upgraded.To:
				t.say("Upgraded the service from version %d to %d.", upgraded.From, upgraded.To)
			case wanted.Version == 0:
				t.say("The service stays at version %d, the highest that every member's binary supports.", upgraded.To)
			default:
				t.say("The service is at version %d already.", upgraded.To)
			}
		})
	})
}
